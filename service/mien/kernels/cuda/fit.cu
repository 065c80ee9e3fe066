// The whole fit, one block to a face.

constexpr int LARGER = HISTOGRAM_FEATURES > PIXELS ? HISTOGRAM_FEATURES : PIXELS;
constexpr int SCRATCH = LARGER > 4 * SEARCH_PIXELS ? LARGER : 4 * SEARCH_PIXELS;

__device__ void embed(const Embedder& embedder, const float* histograms, float* embedding) {
    __shared__ float projected[EMBEDDING];
    project(embedder.weights, EMBEDDING, HISTOGRAM_FEATURES, histograms, projected);
    SHARE_OUT(i, EMBEDDING) projected[i] += embedder.offsets[i];
    __syncthreads();
    const float length = sqrtf(dot(projected, projected, EMBEDDING)) + 1e-9f;
    SHARE_OUT(i, EMBEDDING) embedding[i] = projected[i] / length;
}

extern "C" __global__ void __launch_bounds__(THREADS) fit_patches(
    const FitModel* model, const unsigned char* patches, const float* affines, const float* starts,
    float* shapes, float* features, float* quality, float* embeddings
) {
    __shared__ unsigned char patch[PATCH * PATCH];
    __shared__ float start[SHAPE], regressed[SHAPE], found[SHAPE], aligned[SHAPE], scratch[SCRATCH];
    const int face = blockIdx.x;
    const float *affine = affines + 6 * face, *mean_shape = model->appearance.mean_shape;
    const float cosine = affine[0], sine = affine[3], gain = PATCH / (cosine * cosine + sine * sine);
    starts += face * SHAPE, shapes += face * SHAPE, features += face * (SHAPE + MODES), quality += face * QUALITIES;

    SHARE_OUT(index, PATCH * PATCH) patch[index] = patches[face * PATCH * PATCH + index];
    SHARE_OUT(i, SHAPE) {
        const float x = starts[i - i % 2] - affine[2], y = starts[i - i % 2 + 1] - affine[5];
        regressed[i] = start[i] = (i % 2 ? cosine * y - sine * x : cosine * x + sine * y) * gain + (PATCH - 1) / 2.0f;
    }
    __syncthreads();

    regress(model->ridge, patch, regressed, scratch);
    const float* shape = regressed;
    int evaluations = 0;
    if (model->plan.budget > 0) {
        evaluations = search(model->plan, patch, regressed, found, scratch);
        to_tangent_space(found, mean_shape, aligned);
        if (deformation(aligned) <= model->plan.most_deformation) shape = found;
    }

    float correction[1] = {};
    SHARE_OUT(i, SHAPE) {
        const float x = (shape[i - i % 2] + 0.5f) / PATCH - 0.5f, y = (shape[i - i % 2 + 1] + 0.5f) / PATCH - 0.5f;
        const float* row = affine + 3 * (i % 2);
        shapes[i] = row[0] * x + row[1] * y + row[2];
        correction[0] += fabsf(shape[i] - start[i]) / SHAPE;
    }
    block_sum(correction);
    to_tangent_space(shape, mean_shape, aligned);
    polar(aligned, mean_shape, features);
    const float similarity = encode(model->appearance, patch, shape, aligned, scratch, features + SHAPE);
    const float deformed = deformation(aligned);
    if (threadIdx.x == 0) {
        quality[SIMILARITY] = similarity;
        quality[DEFORMATION] = deformed;
        quality[CORRECTION] = correction[0];
        quality[EVALUATIONS] = evaluations;
    }
    point_features(patch, shape, model->ridge.points, model->ridge.spacings[0], scratch);
    embed(model->embedder, scratch, embeddings + face * EMBEDDING);
}
