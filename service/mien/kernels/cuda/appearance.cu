// Reading a face's appearance coefficients.

__device__ void to_tangent_space(const float* shape, const float* mean_shape, float* aligned) {
    float sums[4] = {};
    SHARE_OUT(point, SHAPE / 2) {
        const float x = shape[2 * point], y = shape[2 * point + 1];
        const float mean_x = mean_shape[2 * point], mean_y = mean_shape[2 * point + 1];
        sums[0] += x / (SHAPE / 2);
        sums[1] += y / (SHAPE / 2);
        sums[2] += x * mean_x + y * mean_y;
        sums[3] += y * mean_x - x * mean_y;
    }
    block_sum(sums);
    const float along = sums[2], around = sums[3], norm = along * along + around * around + 1e-12f;
    SHARE_OUT(point, SHAPE / 2) {
        const float x = shape[2 * point] - sums[0], y = shape[2 * point + 1] - sums[1];
        aligned[2 * point] = (along * x + around * y) / norm;
        aligned[2 * point + 1] = (along * y - around * x) / norm;
    }
    __syncthreads();
}

// Writes the coefficients, and returns the texture similarity.
__device__ float encode(
    const Appearance& model, const unsigned char* patch, const float* shape, const float* aligned, float* texture,
    float* coefficients
) {
    __shared__ float texture_part[MODES], shape_part[MODES], plausible[MODES], through_gram[MODES];
    warp_and_normalise(patch, PATCH, shape, model.corners, model.barycentric, PIXELS, texture);
    project(model.texture_basis, MODES, PIXELS, texture, texture_part);
    project(model.shape_basis, MODES, SHAPE, aligned, shape_part);
    SHARE_OUT(mode, MODES) {
        const float amount = model.shape_weight[0] * shape_part[mode] + texture_part[mode] - model.mean_overlap[mode];
        const float limit = MOST_DEVIATIONS * model.deviations[mode];
        coefficients[mode] = amount / model.deviations[mode];
        plausible[mode] = fminf(fmaxf(amount, -limit), limit);
    }
    __syncthreads();
    project(model.texture_gram, MODES, MODES, plausible, through_gram);

    float sums[2] = {};  // of the synthesis with the texture, and with itself
    SHARE_OUT(pixel, PIXELS) {
        sums[0] += model.mean_texture[pixel] * texture[pixel];
        sums[1] += model.mean_texture[pixel] * model.mean_texture[pixel];
    }
    SHARE_OUT(mode, MODES) {
        sums[0] += plausible[mode] * texture_part[mode];
        sums[1] += plausible[mode] * (2 * model.mean_overlap[mode] + through_gram[mode]);
    }
    block_sum(sums);
    const float correlation = sums[0] / sqrtf(PIXELS * sums[1]);
    return powf((BRIGHTNESS * BRIGHTNESS + correlation) / (BRIGHTNESS * BRIGHTNESS + 1), POWER);
}

__device__ float deformation(const float* aligned) {
    return 1 - powf(fmaxf(dot(aligned, aligned, SHAPE), 1), -0.5f * POWER);
}

__device__ void polar(const float* aligned, const float* mean_shape, float* features) {
    SHARE_OUT(point, SHAPE / 2) {
        const float x = aligned[2 * point], y = aligned[2 * point + 1];
        const float mean_x = mean_shape[2 * point], mean_y = mean_shape[2 * point + 1];
        features[2 * point] = sqrtf(x * x + y * y);
        features[2 * point + 1] = (y * mean_x - x * mean_y) / sqrtf(mean_x * mean_x + mean_y * mean_y);
    }
}
