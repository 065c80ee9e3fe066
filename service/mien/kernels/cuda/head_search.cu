// The 2.5D model's search, with all its simplexes in one launch.

struct HeadMismatch {
    const HeadModel& head;
    const unsigned char* patch;
    const float *origin, *rest;
    Textures& textures;
    float lowest_yaw, highest_yaw;

    __device__ float bounded(const float* steps, int axis) const {
        return fminf(fmaxf(steps[axis], axis == YAW ? lowest_yaw : -1), axis == YAW ? highest_yaw : 1);
    }

    __device__ void to_parameters(const float* steps, float* parameters) const {
        SHARE_OUT(i, PARAMETERS) parameters[i] = origin[i] + (i < AXES ? bounded(steps, i) * head.limits[i] : 0);
        __syncthreads();
    }

    // Copied into each of its calls, it would take four times as long to compile.
    __device__ __noinline__ float operator()(const float* steps) const {
        __shared__ float parameters[PARAMETERS];
        float penalty = 0;
        for (int axis = 0; axis < AXES; axis++)
            penalty += fabsf(steps[axis] - bounded(steps, axis)) + head.pull * steps[axis] * steps[axis];
        to_parameters(steps, parameters);
        read_textures(head, patch, parameters, rest, textures);
        if (head.measure == MUTUAL_INFORMATION) return penalty - 2 * mutual_information(textures);
        const Agreement agreed = agreement(textures);
        return penalty + logf(0.001f + (head.measure == EUCLIDEAN ? agreed.distance : 1 - agreed.correlation));
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) search_heads(
    const HeadModel* model, const unsigned char* patches, const float* origins, const float* rests,
    float* found, float* correlations, float* spent
) {
    __shared__ Textures textures;
    __shared__ Point simplex[AXES + 1], best;
    __shared__ float parameters[PARAMETERS];
    const int face = blockIdx.x, parts = model->simplexes;
    HeadMismatch mismatch = {
        *model, patches + face * PATCH * PATCH, origins + face * PARAMETERS, rests + face * SHAPE, textures, -1, 1
    };
    float least = 0;
    int total = 0;
    for (int run = 0; run < parts + model->restarts; run++) {
        mismatch.lowest_yaw = run < parts ? float(2 * run - parts) / parts : -1;
        mismatch.highest_yaw = run < parts ? float(2 * run + 2 - parts) / parts : 1;
        SHARE_OUT(axis, AXES) {
            const float middle = axis == YAW ? (mismatch.lowest_yaw + mismatch.highest_yaw) / 2 : 0;
            const float start = run < parts ? middle : best[axis];
            const float step = model->first_step / (axis == YAW ? parts : 1);
            for (int vertex = 0; vertex <= AXES; vertex++) simplex[vertex][axis] = start;
            simplex[axis + 1][axis] += start > 0 ? -step : step;
        }
        __syncthreads();
        int evaluations;
        const float* steps = simplex[nelder_mead(mismatch, simplex, model->budget, model->tolerance, evaluations)];
        const float value = mismatch(steps);
        total += evaluations;
        if (run == 0 || value < least) {
            least = value;
            SHARE_OUT(axis, AXES) best[axis] = steps[axis];
            mismatch.to_parameters(steps, parameters);
        }
    }
    read_textures(*model, mismatch.patch, parameters, mismatch.rest, textures);
    const float correlation = agreement(textures).correlation;
    SHARE_OUT(i, PARAMETERS) found[face * PARAMETERS + i] = parameters[i];
    if (threadIdx.x == 0) correlations[face] = correlation, spent[face] = total;
}
