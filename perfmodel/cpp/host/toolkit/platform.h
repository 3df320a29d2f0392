// The device's figures, as host code asks for them. The driver is given them as a table of sections and keys.

// asc-devkit has a header for the same classes, which this keeps from being read.
#define PLATFORM_ASCENDC_H

#define ASCENDC_ASSERT(condition, action) \
    do { if (!(condition)) { action; std::abort(); } } while (0)

enum class NpuArch : uint32_t {
    DAV_1001 = 1001, DAV_2002 = 2002, DAV_2102 = 2102, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3003 = 3003,
    DAV_3004 = 3004, DAV_3102 = 3102, DAV_3113 = 3113, DAV_3505 = 3505, DAV_3510 = 3510, DAV_5102 = 5102,
    DAV_RESV = 0xFFFF,
};

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const;
    bool GetPlatformRes(const std::string& section, std::map<std::string, std::string>& values) const;
    template <class... Arguments>
    bool GetPlatformResWithLock(Arguments&&... arguments) const { return GetPlatformRes(arguments...); }
    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumWithLock() const { return GetCoreNum(); }
    uint32_t GetCoreNumByType(const std::string& core_type) const;
    void GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes) const;
};

struct PlatformInfo {
    struct { std::string short_soc_version; } str_info;
    struct { uint32_t ai_core_cnt, vector_core_cnt; uint64_t l2_size, memory_size; } soc_info;
    struct { uint64_t l0_a_size, l0_b_size, l0_c_size, l1_size, ub_size; } ai_core_spec;
};

struct OptionalInfo {
    std::string soc_version;
};
struct OptionalInfos {};

struct PlatformInfoManager {
    static PlatformInfoManager& Instance();
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional);
    uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos&, OptionalInfos&) { return 0; }
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, ASCEND910_95 = ASCEND950,
    ASCEND910_93 = 100, ASCEND310, ASCEND350, ASCEND610, ASCEND610Lite, ASCEND031, ASCEND035, AS31XM1, BS9SX1A,
    BS9SX2A, HI3796CV300CS, HI3796CV300ES, KIRIN9030, KIRINX90, MC32DM11A, MC61AM21A, MC62, SD3403,
    RESERVED_VERSION = 99999,
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos*) {}
    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumAic() const;
    uint32_t GetCoreNumAiv() const;
    uint32_t GetCoreNumVector() const { return 0; }  // Only the 310P has vector cores outside its AI cores.
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const;
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
        return CalcTschNumBlocks(slices, cube_cores, vector_cores);
    }
    uint32_t GetLibApiWorkSpaceSize() const;
    uint32_t GetVecRegLen() const;
    void GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const;
    void GetCoreMemBw(const CoreMemType&, uint64_t& bytes_per_cycle) const { bytes_per_cycle = 0; }  // Not known.
    void ReserveLocalMemory(ReservedSize size) { reserved_bytes_ = 8192 << static_cast<int>(size); }
    SocVersion GetSocVersion() const;
    NpuArch GetCurNpuArch() const;

private:
    uint32_t reserved_bytes_ = 0;
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* soc_version = nullptr);
};

}  // namespace platform_ascendc
