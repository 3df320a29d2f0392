#pragma once
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 1024;
enum class Step { SCALE, SHIFT };

typedef struct {
    __gm__ float* target;
    uint8_t is_loud;
    uint32_t tiles;
    __aicore__ inline uint32_t Start(uint32_t tile) const { return (tile * GetBlockNum() + GetBlockIdx()) * TILE; }
} Plan;

template <typename T, Step step>
class Scaler {
public:
    __aicore__ inline Scaler(T operand) : operand_{operand} { pipe_.InitBuffer(in_, 1, TILE * sizeof(T)), pipe_.InitBuffer(out_, 1, TILE * sizeof(T)); }
    __aicore__ inline void Run(GlobalTensor<T> target, GlobalTensor<T> source);

private:
    T operand_;
    TPipe pipe_;
    TQue<TPosition::VECIN, 1> in_;
    TQue<TPosition::VECOUT, 1> out_;
};

template <typename T, Step step>
__aicore__ inline void Scaler<T, step>::Run(GlobalTensor<T> target, GlobalTensor<T> source)
{
    LocalTensor<T> x = in_.template AllocTensor<T>(), y = out_.template AllocTensor<T>();
    DataCopy(x, source, TILE);
    in_.EnQue(x);
    x = in_.template DeQue<T>();
    step == Step::SCALE ? Muls(y, x, operand_, TILE) : Adds(y, x, operand_, TILE);
    in_.FreeTensor(x);
    out_.EnQue(y);
    y = out_.template DeQue<T>();
    DataCopy(target, y, TILE);
    out_.FreeTensor(y);
}
