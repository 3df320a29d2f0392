// Packs a kernel's template arguments into its tiling key. cpp/operators/template_keys.py unpacks them again.

#include "perfmodel_template_constants.h"

namespace perfmodel_host {

struct TemplateParameter {
    const char* name;
    int bits;
    // An unsigned parameter is packed as the position of its value in `choices`. Others are packed as they are.
    bool by_position;
    std::initializer_list<uint64_t> choices;
};

uint64_t PackKey(std::initializer_list<TemplateParameter> parameters, std::initializer_list<uint64_t> values,
                 const char* file, int line);

}  // namespace perfmodel_host

constexpr uint64_t INVALID_TILING_KEY = ~uint64_t{0};

#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ::perfmodel_host::TemplateParameter{#name, bits, true, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::perfmodel_host::TemplateParameter{#name, 1, false, {}}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::perfmodel_host::TemplateParameter{#name, 8, false, {}}
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL

#define ASCENDC_TPL_ARGS_DECL(type, ...)                                                                             \
    [[maybe_unused]] static constexpr auto perfmodel_pack_key =                                                      \
        [](std::initializer_list<uint64_t> perfmodel_values, const char* perfmodel_file, int perfmodel_line) {       \
            return ::perfmodel_host::PackKey({__VA_ARGS__}, perfmodel_values, perfmodel_file, perfmodel_line);       \
        }

// Which keys the kernel is built for is read from the kernel's side.
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) perfmodel_pack_key({__VA_ARGS__}, __FILE__, __LINE__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
