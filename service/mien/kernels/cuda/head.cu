// The 2.5D model's projection and error measures.

constexpr int LANDMARKS = SHAPE / 2, PARAMETERS = POSE + HEAD_MODES;

// Writes the 2D shape of the parameters, plus `rest`.
__device__ void place(const HeadModel& head, const float* parameters, const float* rest, float* shape) {
    __shared__ float solid[3 * LANDMARKS];
    SHARE_OUT(i, 3 * LANDMARKS)
        solid[i] = head.mean_shape[i] + combination(parameters + POSE, head.shape_basis, HEAD_MODES, 3 * LANDMARKS, i);
    __syncthreads();
    const float radian = 0.017453292f;
    const float yaw = radian * parameters[YAW], pitch = radian * parameters[PITCH], roll = radian * parameters[ROLL];
    const float sine = sinf(yaw), cosine = cosf(yaw) * cosf(pitch);
    SHARE_OUT(point, LANDMARKS) {
        float x = solid[3 * point], y = solid[3 * point + 1], z = solid[3 * point + 2];
        bool slides = false;
        for (int i = 0; i < SLIDES; i++) slides |= head.slides[i] == point;
        if (slides && x * sine > 0) {
            const float depth = fmaxf(solid[3 * head.slides[SLIDES / 2] + 2] - z, 0);
            const float length = sqrtf(x * cosine * x * cosine + depth * sine * depth * sine) + 1e-12f;
            x *= fabsf(x) * cosine / length;
            z += depth * depth * fabsf(sine) / length;
        }
        const float across = cosf(yaw) * x + sine * (sinf(pitch) * y + cosf(pitch) * z);
        const float down = cosf(pitch) * y - sinf(pitch) * z, scale = parameters[SCALE];
        shape[2 * point] = scale * (cosf(roll) * across - sinf(roll) * down) + parameters[X] + rest[2 * point];
        shape[2 * point + 1] = scale * (sinf(roll) * across + cosf(roll) * down) + parameters[Y] + rest[2 * point + 1];
    }
    __syncthreads();
}

// One thread's triangle.
__device__ float visibility(const HeadModel& head, const float* shape, float scale, int triangle) {
    const unsigned short* corners = head.triangles + 3 * triangle;
    const float *a = shape + 2 * corners[0], *b = shape + 2 * corners[1], *c = shape + 2 * corners[2];
    const float area = ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
    return fminf(fmaxf(area / (head.areas[triangle] * scale * scale), 0), 1);
}

struct Textures {
    float seen[PIXELS], synthesis[PIXELS], weights[PIXELS];
};

__device__ void read_textures(
    const HeadModel& head, const unsigned char* patch, const float* parameters, const float* rest, Textures& out
) {
    __shared__ float shape[SHAPE], unexplained[PIXELS], amounts[MODES];
    place(head, parameters, rest, shape);
    float sums[3] = {};
    SHARE_OUT(pixel, PIXELS) {
        const float x = locate(shape, head.corners, head.barycentric, pixel, 0);
        const float y = locate(shape, head.corners, head.barycentric, pixel, 1);
        const float grey = out.seen[pixel] = sample(patch, PATCH, x, y) - 128;
        const float weight = out.weights[pixel] = visibility(head, shape, parameters[SCALE], head.owners[pixel]);
        sums[0] += weight;
        sums[1] += weight * grey;
        sums[2] += weight * grey * grey;
    }
    block_sum(sums);
    const float total = sums[0] + 1e-6f, mean = sums[1] / total, gain = 1 / sqrtf(sums[2] / total - mean * mean + 1);
    SHARE_OUT(pixel, PIXELS) {
        out.seen[pixel] = (out.seen[pixel] - mean) * gain;
        out.synthesis[pixel] =
            head.mean_texture[pixel] + combination(parameters + POSE, head.texture_basis, HEAD_MODES, PIXELS, pixel);
        unexplained[pixel] = out.weights[pixel] * (out.seen[pixel] - out.synthesis[pixel]);
        out.weights[pixel] /= total;
    }
    __syncthreads();
    project(head.texture_only, TEXTURE_ONLY, PIXELS, unexplained, amounts);
    SHARE_OUT(pixel, PIXELS) out.synthesis[pixel] += combination(amounts, head.texture_only, TEXTURE_ONLY, PIXELS, pixel);
    __syncthreads();
}

struct Agreement {
    float distance, correlation;
};

__device__ Agreement agreement(const Textures& textures) {
    float sums[4] = {};
    SHARE_OUT(pixel, PIXELS) {
        const float weight = textures.weights[pixel], grey = textures.seen[pixel], model = textures.synthesis[pixel];
        sums[0] += weight * model;
        sums[1] += weight * grey * grey;
        sums[2] += weight * model * model;
        sums[3] += weight * grey * model;
    }
    block_sum(sums);
    return {sums[1] + sums[2] - 2 * sums[3], sums[3] / sqrtf(sums[1] * (sums[2] - sums[0] * sums[0]) + 1e-6f)};
}

// One thread's share of a grey level in a bin.
__device__ float in_bin(float grey, int bin) {
    const float position = fminf(fmaxf((grey + SPAN) * (BINS - 1) / (2 * SPAN), 0), BINS - 1.001f);
    return fmaxf(1 - fabsf(position - bin), 0);
}

// A thread gathers each bin. Atomic sums would be quicker, but their order would change the result.
__device__ float mutual_information(const Textures& textures) {
    __shared__ float joint[BINS * BINS];
    float information[1] = {};
    SHARE_OUT(bin, BINS * BINS) {
        float share = 0;
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            const float row = in_bin(textures.seen[pixel], bin / BINS);
            if (row > 0) share += textures.weights[pixel] * row * in_bin(textures.synthesis[pixel], bin % BINS);
        }
        joint[bin] = share;
        information[0] += share * logf(share + 1e-12f);
    }
    __syncthreads();
    SHARE_OUT(bin, BINS) {
        float row = 0, column = 0;
        for (int other = 0; other < BINS; other++) row += joint[bin * BINS + other], column += joint[other * BINS + bin];
        information[0] -= row * logf(row + 1e-12f) + column * logf(column + 1e-12f);
    }
    block_sum(information);
    return information[0];
}
