// Warping a face to the mean shape.

// One thread's bilinear sample. fmaxf turns NaN into 0.
__device__ float sample(const unsigned char* patch, int side, float x, float y) {
    x = fminf(fmaxf(x, 0), side - 1.001f);
    y = fminf(fmaxf(y, 0), side - 1.001f);
    const int left = x, top = y;
    const unsigned char* pixel = patch + top * side + left;
    const float upper = pixel[0] + (x - left) * (pixel[1] - pixel[0]);
    const float lower = pixel[side] + (x - left) * (pixel[side + 1] - pixel[side]);
    return upper + (y - top) * (lower - upper);
}

// One thread's coordinate of one pixel of the texture.
__device__ float locate(const float* shape, const unsigned short* corners, const float* barycentric, int pixel, int axis) {
    float place = 0;
    for (int corner = 3 * pixel; corner < 3 * pixel + 3; corner++) place += barycentric[corner] * shape[2 * corners[corner] + axis];
    return place;
}

// The shape-free texture, without its brightness and contrast.
__device__ void warp_and_normalise(
    const unsigned char* patch, int side, const float* shape, const unsigned short* corners, const float* barycentric,
    int pixels, float* texture
) {
    float total[1] = {}, energy[1] = {};
    SHARE_OUT(pixel, pixels) {
        const float x = locate(shape, corners, barycentric, pixel, 0), y = locate(shape, corners, barycentric, pixel, 1);
        total[0] += texture[pixel] = sample(patch, side, x, y);
    }
    block_sum(total);
    SHARE_OUT(pixel, pixels) {
        texture[pixel] -= total[0] / pixels;
        energy[0] += texture[pixel] * texture[pixel];
    }
    block_sum(energy);
    SHARE_OUT(pixel, pixels) texture[pixel] /= sqrtf(energy[0] / pixels + 1);
    __syncthreads();
}
