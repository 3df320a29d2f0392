// Deals the tokens and their columns out to the cores, and chooses the size of a tile.
#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "../../op_kernel/arch35/hc_post_fused_tiling_data.h"
#include "../../op_kernel/arch35/hc_post_fused_tiling_key.h"
#include "base/err_msg.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
namespace {

using namespace hc_post_fused_layout;

enum InputIndex : size_t { X, RESIDUAL, POST, COMB };

constexpr int64_t MOST_STREAMS = 8;
constexpr int64_t MOST_TILE_TOKENS = 64;
constexpr int64_t SPARE_UB_BYTES = 5 * 1024;      // For the padding of a slot's parts.
constexpr int64_t BYTES_PER_LAUNCHED_CORE = 400;  // What a core streams in the time it takes to launch one more.
constexpr int64_t TOKEN_OVERHEAD = 64;            // The cost of starting a token's bursts and loops, in columns.
constexpr int64_t SMALL_TILE_BYTES = 16 * 1024;
constexpr int64_t USUAL_TILE_BYTES = 72 * 1024;
constexpr int64_t LARGE_TILE_BYTES = 128 * 1024;
constexpr int64_t ENOUGH_TILES = 4;

struct HcPostFusedCompileInfo {};

struct Problem {
    int64_t tokens;
    int64_t streams;
    int64_t columns;
    int64_t columnBytes;  // What one column of one token takes in x, the residual and y together.
    int64_t weightBytes;  // What one token takes in post and comb.
};

int64_t DivideUp(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }

int64_t RoundUp(int64_t number, int64_t multiple) { return DivideUp(number, multiple) * multiple; }

// Whether a shape is x's axes of tokens followed by `last`.
bool IsTokensBy(const gert::Shape& shape, const gert::Shape& x, std::initializer_list<int64_t> last)
{
    gert::Shape expected = x;
    expected.SetDimNum(x.GetDimNum() - 1);
    for (int64_t size : last) {
        expected.AppendDim(size);
    }
    return shape == expected;
}

bool ReadProblem(gert::TilingContext* context, Problem& problem)
{
    const auto shapeOf = [&](InputIndex input) { return context->GetInputShape(input)->GetStorageShape(); };
    const auto sizeOf = [&](InputIndex input) { return context->GetInputDesc(input)->GetDataType() == ge::DT_FLOAT ? 4 : 2; };
    const gert::Shape x = shapeOf(X);
    const gert::Shape post = shapeOf(POST);
    if (x.GetDimNum() < 2 || post.GetDimNum() < 2 || x.GetShapeSize() <= 0) {
        REPORT_INNER_ERR_MSG("E19999", "x must be [tokens..., d] and post [tokens..., hc], and x must not be empty");
        return false;
    }
    const int64_t d = x.GetDim(x.GetDimNum() - 1);
    const int64_t hc = post.GetDim(post.GetDimNum() - 1);
    if (hc < 1 || hc > MOST_STREAMS) {
        REPORT_INNER_ERR_MSG("E19999", "hc must be between 1 and %d, not %d", int(MOST_STREAMS), int(hc));
        return false;
    }
    if (!IsTokensBy(shapeOf(RESIDUAL), x, {hc, d}) || !IsTokensBy(post, x, {hc}) || !IsTokensBy(shapeOf(COMB), x, {hc, hc})) {
        REPORT_INNER_ERR_MSG("E19999", "after x's axes of tokens, residual must be [hc, d], post [hc] and comb [hc, hc]");
        return false;
    }
    problem = {x.GetShapeSize() / d, hc, d, (2 * hc + 1) * sizeOf(X), hc * (hc + 1) * sizeOf(POST)};
    return true;
}

// Chooses the grid of cores that leaves the busiest one least to do.
void ChooseGrid(const Problem& problem, int64_t deviceCores, HcPostFusedTilingData& tiling)
{
    const int64_t bytes = problem.tokens * problem.columns * problem.columnBytes;
    const int64_t worthwhile = static_cast<int64_t>(std::sqrt(static_cast<double>(bytes / BYTES_PER_LAUNCHED_CORE)));
    const int64_t cores = std::min(std::max<int64_t>(worthwhile, 1), deviceCores);
    int64_t leastWork = 0;
    for (int64_t strips = 1; strips <= cores; ++strips) {
        const int64_t bands = std::min(cores / strips, problem.tokens);
        const int64_t stripColumns = std::min(RoundUp(DivideUp(problem.columns, strips), LANES), problem.columns);
        const int64_t work = DivideUp(problem.tokens, bands) * (stripColumns + TOKEN_OVERHEAD);
        if (strips == 1 || work < leastWork) {
            leastWork = work;
            tiling.bands = bands;
            tiling.stripColumns = stripColumns;
        }
    }
    tiling.strips = DivideUp(problem.columns, tiling.stripColumns);
}

// The pipes overlap only between tiles, so a core's share is halved if it is small. A large share gets large tiles,
// which keep more bytes on their way from memory.
int64_t WantedTileBytes(int64_t tokens, int64_t tokenBytes)
{
    const int64_t half = tokens > 1 ? DivideUp(tokens, 2) * tokenBytes : tokenBytes / 2;
    const int64_t usual = std::min(std::max(half, SMALL_TILE_BYTES), USUAL_TILE_BYTES);
    return std::min(std::max(usual, tokens * tokenBytes / ENOUGH_TILES), LARGE_TILE_BYTES);
}

void ChooseTile(const Problem& problem, int64_t ubBytes, HcPostFusedTilingData& tiling)
{
    const int64_t room = (ubBytes - SPARE_UB_BYTES) / SLOTS;
    const int64_t bandTokens = DivideUp(problem.tokens, tiling.bands);
    const int64_t paddedColumns = RoundUp(tiling.stripColumns, BLOCK_BYTES / 2);
    const int64_t tokenBytes = paddedColumns * problem.columnBytes;
    const int64_t fittingColumns = (room - problem.weightBytes) / problem.columnBytes / LANES * LANES;
    int64_t elements = std::min(RoundUp(WantedTileBytes(bandTokens, tokenBytes) / problem.columnBytes, LANES), fittingColumns);
    if (elements < tiling.stripColumns) {  // Tiles of even width overlap better than wide ones and a short last one.
        elements = RoundUp(DivideUp(tiling.stripColumns, DivideUp(tiling.stripColumns, elements)), LANES);
    }
    const int64_t fittingTokens = room / (tokenBytes + problem.weightBytes);
    tiling.tileTokens = std::max<int64_t>(std::min({elements / paddedColumns, bandTokens, fittingTokens, MOST_TILE_TOKENS}), 1);
    tiling.tileColumns = std::min(elements, tiling.stripColumns);
}

ge::graphStatus TileHcPostFused(gert::TilingContext* context)
{
    Problem problem;
    auto* tiling = context->GetTilingData<HcPostFusedTilingData>();
    size_t* workspaces = context->GetWorkspaceSizes(1);
    if (tiling == nullptr || workspaces == nullptr || !ReadProblem(context, problem)) {
        return ge::GRAPH_FAILED;
    }
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);

    tiling->tokens = problem.tokens;
    tiling->columns = problem.columns;
    ChooseGrid(problem, platform.GetCoreNumAiv(), *tiling);
    ChooseTile(problem, static_cast<int64_t>(ubBytes), *tiling);
    workspaces[0] = 0;
    context->SetBlockDim(static_cast<uint32_t>(tiling->bands * tiling->strips));
    context->SetTilingKey(GET_TPL_TILING_KEY(static_cast<uint64_t>(problem.streams)));
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus ParseNothing(gert::TilingParseContext*) { return ge::GRAPH_SUCCESS; }

}  // namespace

IMPL_OP_OPTILING(HcPostFused).Tiling(TileHcPostFused).TilingParse<HcPostFusedCompileInfo>(ParseNothing);

}  // namespace optiling
