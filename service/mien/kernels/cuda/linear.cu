// One block works on one face. Every thread of it must call each function here and in the other files, and whatever a
// function writes to shared memory is visible to all threads when it returns. Names in capitals that are not defined
// in these files come from program.py.

constexpr int WARP = 32;
constexpr int WARPS = THREADS / WARP;

#define SHARE_OUT(index, count) for (int index = threadIdx.x; index < (count); index += THREADS)

// All lanes get the same bits, so a branch on the sum cannot split the block.
__device__ float warp_sum(float value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffffu, value, distance);
    return value;
}

// Replaces each thread's values with their sums over the block.
template <int COUNT>
__device__ void block_sum(float (&values)[COUNT]) {
    __shared__ float partial[COUNT][WARPS];
    for (int i = 0; i < COUNT; i++) {
        const float sum = warp_sum(values[i]);
        if (threadIdx.x % WARP == 0) partial[i][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    for (int i = 0; i < COUNT; i++) {
        values[i] = 0;
        for (int warp = 0; warp < WARPS; warp++) values[i] += partial[i][warp];
    }
    __syncthreads();
}

__device__ float dot(const float* a, const float* b, int size) {
    float total[1] = {};
    SHARE_OUT(i, size) total[0] += a[i] * b[i];
    block_sum(total);
    return total[0];
}

// result = basis @ vector, with a warp to each row.
template <class Weight>
__device__ void project(const Weight* basis, int rows, int size, const float* vector, float* result) {
    for (int row = threadIdx.x / WARP; row < rows; row += WARPS) {
        float total = 0;
        for (int i = threadIdx.x % WARP; i < size; i += WARP) total += basis[row * size + i] * vector[i];
        total = warp_sum(total);
        if (threadIdx.x % WARP == 0) result[row] = total;
    }
    __syncthreads();
}

// One entry of amounts @ basis. Unlike the rest, this is the work of one thread.
__device__ float combination(const float* amounts, const float* basis, int rows, int size, int index) {
    float total = 0;
    for (int row = 0; row < rows; row++) total += amounts[row] * basis[row * size + index];
    return total;
}
