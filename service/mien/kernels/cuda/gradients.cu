// Gradient histograms round landmarks, and the ridge stages.

constexpr int HISTOGRAM_FEATURES = RIDGE_POINTS * POINT_FEATURES;

// The 1-3-3-1 filter of one map entry blended with that of the next, which lies two pixels on.
__device__ float blended_filter(int tap, float share) {
    const float first = tap == 0 || tap == 3 ? 1 : tap < 3 ? 3 : 0;
    const float next = tap == 2 || tap == 5 ? 1 : tap > 2 ? 3 : 0;
    return first + share * (next - first);
}

// The orientation maps would not fit in shared memory, so one thread works out a cell straight from its 6x6 pixels.
__device__ void cell_histogram(const unsigned char* patch, float x, float y, float* histogram) {
    x = fminf(fmaxf((x - 0.5f) / 2, 0), PATCH / 2 - 1.001f);
    y = fminf(fmaxf((y - 0.5f) / 2, 0), PATCH / 2 - 1.001f);
    const int left = x, top = y, towards[4] = {1, PATCH + 1, PATCH, PATCH - 1};
    float sums[ORIENTATIONS] = {};
    for (int tap = 0; tap < 36; tap++) {
        const int row = 2 * top - 1 + tap / 6, column = 2 * left - 1 + tap % 6;
        if (row < 1 || row > PATCH - 2 || column < 1 || column > PATCH - 2) continue;
        const float weight = blended_filter(tap / 6, y - top) * blended_filter(tap % 6, x - left);
        const unsigned char* pixel = patch + row * PATCH + column;
        for (int line = 0; line < 4; line++) {
            const float slope = pixel[towards[line]] - pixel[-towards[line]];
            sums[line] += weight * fmaxf(slope, 0);
            sums[line + 4] += weight * fmaxf(-slope, 0);
        }
    }
    for (int orientation = 0; orientation < ORIENTATIONS; orientation++) histogram[orientation] = sums[orientation];
}

__device__ void point_features(
    const unsigned char* patch, const float* shape, const long long* points, float spacing, float* features
) {
    __shared__ float totals[RIDGE_POINTS];
    SHARE_OUT(index, RIDGE_POINTS * CELLS * CELLS) {
        const float* point = shape + 2 * points[index / (CELLS * CELLS)];
        const int across = index % CELLS - 1, down = index / CELLS % CELLS - 1;
        cell_histogram(patch, point[0] + across * spacing, point[1] + down * spacing, features + index * ORIENTATIONS);
    }
    __syncthreads();
    SHARE_OUT(point, RIDGE_POINTS) {
        totals[point] = HISTOGRAM_FLOOR;
        for (int entry = 0; entry < POINT_FEATURES; entry++) totals[point] += features[point * POINT_FEATURES + entry];
    }
    __syncthreads();
    SHARE_OUT(index, HISTOGRAM_FEATURES) features[index] = sqrtf(features[index] / totals[index / POINT_FEATURES]);
    __syncthreads();
}

__device__ void regress(const Ridge& ridge, const unsigned char* patch, float* shape, float* features) {
    __shared__ float amounts[RIDGE_MOVES];
    for (int stage = 0; stage < RIDGE_STAGES; stage++) {
        const signed char* weights = ridge.weights + stage * RIDGE_MOVES * HISTOGRAM_FEATURES;
        const float* moves = ridge.moves + stage * RIDGE_MOVES * SHAPE;
        point_features(patch, shape, ridge.points, ridge.spacings[stage], features);
        project(weights, RIDGE_MOVES, HISTOGRAM_FEATURES, features, amounts);
        SHARE_OUT(i, SHAPE) shape[i] += combination(amounts, moves, RIDGE_MOVES, SHAPE, i) + ridge.offsets[stage * SHAPE + i];
        __syncthreads();
    }
}
