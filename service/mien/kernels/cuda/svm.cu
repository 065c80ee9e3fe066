// SVM decisions, one block to a face.

extern "C" __global__ void __launch_bounds__(THREADS) decide(const Svm* svm, const float* features, float* decisions) {
    __shared__ float expanded[FEATURES + VECTORS], sums[OUTPUTS];
    SHARE_OUT(i, FEATURES) expanded[i] = (features[blockIdx.x * FEATURES + i] - svm->mean[i]) * svm->gain[i];
    __syncthreads();
    for (int support = threadIdx.x / WARP; support < VECTORS; support += WARPS) {
        float distance = 0;
        for (int i = threadIdx.x % WARP; i < FEATURES; i += WARP) {
            const float difference = expanded[i] - svm->vectors[support * FEATURES + i];
            distance += difference * difference;
        }
        distance = warp_sum(distance);
        if (threadIdx.x % WARP == 0) expanded[FEATURES + support] = expf(-distance);
    }
    __syncthreads();
    project(svm->weights, OUTPUTS, FEATURES + VECTORS, expanded, sums);
    SHARE_OUT(output, OUTPUTS) decisions[blockIdx.x * OUTPUTS + output] = sums[output] + svm->bias[output];
}
