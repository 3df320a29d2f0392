// Square matrices, with a thread for each element.
#include "simt_api/asc_simt.h"

constexpr int TILE = 32;

__global__ void direct(const float* x, float* y, int side) {
    int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    y[column * side + row] = x[row * side + column];
}

__global__ void tiled(const float* x, float* y, int side) {
    __ubuf__ float tile[TILE][TILE + 2];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[threadIdx.y][threadIdx.x] = x[(top + threadIdx.y) * side + left + threadIdx.x];
    asc_syncthreads();
    y[(left + threadIdx.y) * side + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
