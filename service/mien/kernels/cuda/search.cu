// The appearance search, from first evaluation to last without a return to the host.

constexpr int HALF = PATCH / 2;

// One thread's pixel of the half-size patch, and of its relief.
__device__ int halved_pixel(const unsigned char* patch, int index) {
    const unsigned char* pixel = patch + 2 * (index / HALF * PATCH + index % HALF);
    return (pixel[0] + pixel[1] + pixel[PATCH] + pixel[PATCH + 1] + 2) >> 2;
}

__device__ int relief(const unsigned char* patch, int index) {
    if (index < 2 * HALF || index >= (HALF - 2) * HALF) return 128;
    const int offsets[8] = {2, -2, 2 * HALF, -2 * HALF, HALF + 1, HALF - 1, 1 - HALF, -1 - HALF};
    int level = 128;
    for (int offset : offsets) {
        const int step = halved_pixel(patch, index) - halved_pixel(patch, index + offset);
        level += step > STEEPEST ? STEEPEST : step < -STEEPEST ? -STEEPEST : step;
    }
    return level;
}

// Warps, synthesises and compares in one pass over the pixels.
struct Mismatch {
    const unsigned char* half;
    const float *start, *pixel_moves;
    float pull;

    __device__ float moved(const float* steps, int index) const {
        return start[index] + combination(steps, pixel_moves, AXES, 3 * SEARCH_PIXELS, index);
    }

    __device__ float operator()(const float* steps) const {
        float sums[5] = {}, distance = 0;
        for (int axis = 0; axis < AXES; axis++) distance += steps[axis] * steps[axis];
        SHARE_OUT(pixel, SEARCH_PIXELS) {
            const float grey = sample(half, HALF, moved(steps, pixel), moved(steps, SEARCH_PIXELS + pixel)) - 128;
            const float model = moved(steps, 2 * SEARCH_PIXELS + pixel);
            sums[0] += grey;
            sums[1] += model;
            sums[2] += grey * grey;
            sums[3] += model * model;
            sums[4] += grey * model;
        }
        block_sum(sums);
        const float a = sums[0], b = sums[1], count = SEARCH_PIXELS;
        const float spread = (sums[2] - a * a / count + count) * (sums[3] - b * b / count);
        return logf(1.001f - (sums[4] - a * b / count) / sqrtf(spread)) + pull * distance;
    }
};

// Writes the better shape to `found`, and returns the number of evaluations. `scratch` holds 4 x SEARCH_PIXELS.
__device__ int search(const Search& model, const unsigned char* patch, const float* shape, float* found, float* scratch) {
    __shared__ unsigned char half[HALF * HALF];
    __shared__ float halved[SHAPE], amounts[SEARCH_MODES];
    __shared__ Point simplex[AXES + 1];
    float *start = scratch, *seen = scratch + 3 * SEARCH_PIXELS;
    SHARE_OUT(index, HALF * HALF) half[index] = relief(patch, index);
    SHARE_OUT(index, SHAPE) halved[index] = (shape[index] - 0.5f) / 2;
    SHARE_OUT(index, (AXES + 1) * AXES) simplex[index / AXES][index % AXES] = model.simplex[index];
    __syncthreads();

    warp_and_normalise(half, HALF, halved, model.corners, model.barycentric, SEARCH_PIXELS, seen);
    SHARE_OUT(pixel, SEARCH_PIXELS) seen[pixel] -= model.mean_texture[pixel];
    __syncthreads();
    project(model.texture_basis, SEARCH_MODES, SEARCH_PIXELS, seen, amounts);
    SHARE_OUT(pixel, SEARCH_PIXELS) {
        start[pixel] = locate(halved, model.corners, model.barycentric, pixel, 0);
        start[SEARCH_PIXELS + pixel] = locate(halved, model.corners, model.barycentric, pixel, 1);
        start[2 * SEARCH_PIXELS + pixel] =
            model.mean_texture[pixel] + combination(amounts, model.texture_basis, SEARCH_MODES, SEARCH_PIXELS, pixel);
    }
    __syncthreads();

    int evaluations;
    const Mismatch mismatch = {half, start, model.pixel_moves, model.pull};
    const int best = nelder_mead(mismatch, simplex, model.budget, model.tolerance, evaluations);
    SHARE_OUT(i, SHAPE) found[i] = shape[i] + combination(simplex[best], model.shape_moves, AXES, SHAPE, i);
    __syncthreads();
    return evaluations;
}
