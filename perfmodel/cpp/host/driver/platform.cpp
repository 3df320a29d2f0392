// The bodies for platform.h.
#include "driver.h"

namespace perfmodel_host {

std::map<std::string, std::map<std::string, std::string>>& Figures() {
    static std::map<std::string, std::map<std::string, std::string>> figures;
    return figures;
}

namespace {

const std::string& Text(const char* section, const char* key) { return Figures()[section][key]; }
uint64_t Figure(const char* section, const char* key) { return std::strtoull(Text(section, key).c_str(), nullptr, 10); }

fe::PlatFormInfos platform;

}  // namespace
}  // namespace perfmodel_host

fe::PlatFormInfos* gert::TilingContext::GetPlatformInfo() const { return &perfmodel_host::platform; }
fe::PlatFormInfos* gert::TilingParseContext::GetPlatformInfo() const { return &perfmodel_host::platform; }

namespace fe {

using perfmodel_host::Figure;
using perfmodel_host::Figures;

bool PlatFormInfos::GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const {
    return Figures()[section].count(key) && (value = Figures()[section][key], true);
}

bool PlatFormInfos::GetPlatformRes(const std::string& section, std::map<std::string, std::string>& values) const {
    return !(values = Figures()[section]).empty();
}

// The cores of the kind that the kernel runs on, and only vector kernels are modelled.
uint32_t PlatFormInfos::GetCoreNum() const { return GetCoreNumByType("VectorCore"); }

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& core_type) const {
    return Figure("SoCInfo", core_type == "VectorCore" ? "vector_core_cnt" : "ai_core_cnt");
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes) const {
    switch (memory) {
        case LocalMemType::L0_A: bytes = Figure("AICoreSpec", "l0_a_size"); break;
        case LocalMemType::L0_B: bytes = Figure("AICoreSpec", "l0_b_size"); break;
        case LocalMemType::L0_C: bytes = Figure("AICoreSpec", "l0_c_size"); break;
        case LocalMemType::L1: bytes = Figure("AICoreSpec", "l1_size"); break;
        case LocalMemType::UB: bytes = Figure("AICoreSpec", "ub_size"); break;
        case LocalMemType::L2: bytes = Figure("SoCInfo", "l2_size"); break;
        case LocalMemType::HBM: bytes = Figure("SoCInfo", "memory_size"); break;
        default: bytes = 0;
    }
}

PlatformInfoManager& PlatformInfoManager::Instance() {
    static PlatformInfoManager manager;
    return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional) {
    optional.soc_version = perfmodel_host::Text("version", "SoC_version");
    info.str_info.short_soc_version = perfmodel_host::Text("version", "Short_SoC_version");
    const PlatFormInfos& platform = perfmodel_host::platform;
    info.soc_info.ai_core_cnt = platform.GetCoreNumByType("AiCore");
    info.soc_info.vector_core_cnt = platform.GetCoreNumByType("VectorCore");
    platform.GetLocalMemSize(LocalMemType::L2, info.soc_info.l2_size);
    platform.GetLocalMemSize(LocalMemType::HBM, info.soc_info.memory_size);
    platform.GetLocalMemSize(LocalMemType::L0_A, info.ai_core_spec.l0_a_size);
    platform.GetLocalMemSize(LocalMemType::L0_B, info.ai_core_spec.l0_b_size);
    platform.GetLocalMemSize(LocalMemType::L0_C, info.ai_core_spec.l0_c_size);
    platform.GetLocalMemSize(LocalMemType::L1, info.ai_core_spec.l1_size);
    platform.GetLocalMemSize(LocalMemType::UB, info.ai_core_spec.ub_size);
    return 0;
}

}  // namespace fe

namespace platform_ascendc {

using perfmodel_host::Figure;

uint32_t PlatformAscendC::GetCoreNum() const { return perfmodel_host::platform.GetCoreNum(); }
uint32_t PlatformAscendC::GetCoreNumAic() const { return Figure("SoCInfo", "cube_core_cnt"); }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return Figure("SoCInfo", "vector_core_cnt"); }
uint32_t PlatformAscendC::GetVecRegLen() const { return Figure("AICoreSpec", "vector_reg_width"); }
uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const { return Figure("library", "workspace_size"); }
NpuArch PlatformAscendC::GetCurNpuArch() const { return static_cast<NpuArch>(Figure("version", "NpuArch")); }

SocVersion PlatformAscendC::GetSocVersion() const {
    return GetCurNpuArch() == NpuArch::DAV_2201 ? SocVersion::ASCEND910B : SocVersion::ASCEND950;
}

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
    const uint32_t slices_per_block = cube_cores ? vector_cores / cube_cores : 0;
    if (slices_per_block == 0) return slices;
    const uint32_t blocks = (slices + slices_per_block - 1) / slices_per_block;
    return slices_per_block == 2 && blocks > cube_cores ? 0 : blocks;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const {
    perfmodel_host::platform.GetLocalMemSize(static_cast<fe::LocalMemType>(memory), bytes);
    if (memory == CoreMemType::UB || memory == CoreMemType::L1) bytes -= Figure("library", "local_memory_kept");
    if (memory == CoreMemType::UB) bytes -= reserved_bytes_;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*) {
    static PlatformAscendC instance(&perfmodel_host::platform);
    return &instance;
}

}  // namespace platform_ascendc
