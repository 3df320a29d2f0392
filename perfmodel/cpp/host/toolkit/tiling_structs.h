// Tiling data that host code defines by macros. The kernel gets a plain struct with the same layout: that of C, except
// that a nested struct starts, and every struct ends, at a multiple of 8 bytes.

namespace optiling {

class TilingDef {
public:
    size_t GetDataSize() const { return (bytes_.size() + 7) / 8 * 8; }
    void SaveToBuffer(void* buffer, size_t capacity) const;
    // From then on the fields live in `buffer`.
    void SetDataPtr(void* buffer);
    std::string LayoutAsJson() const;

protected:
    TilingDef(const char* name, const char* file);
    TilingDef(const TilingDef&);
    TilingDef& operator=(const TilingDef&);
    ~TilingDef();
    // Each returns the new field's offset. A `length` of zero means that it is no array.
    size_t AddField(const char* type, const char* name, size_t element_bytes, size_t length);
    size_t AddStruct(const char* name, const TilingDef& member);
    void* FieldAt(size_t offset) const;

private:
    struct Field {
        const char *type, *name;
        size_t offset, length;
        // How far a nested struct's own object lies from this one, which stays true in a copy. Zero for other fields.
        ptrdiff_t distance;
    };
    TilingDef& Nested(const Field& field) const;

    const char *name_, *file_;
    std::vector<Field> fields_;
    mutable std::vector<uint8_t> bytes_;
    uint8_t* buffer_ = nullptr;
};

}  // namespace optiling

namespace perfmodel_host {
bool AddTilingStruct(const char* registered_as, std::string (*layout_as_json)());
}

#define BEGIN_TILING_DATA_DEF(Name)                       \
    class Name : public ::optiling::TilingDef {           \
    public:                                               \
        Name() : ::optiling::TilingDef(#Name, __FILE__) {} \
        explicit Name(void* buffer) : Name() { SetDataPtr(buffer); }

#define TILING_DATA_FIELD_DEF(Type, field)                                                   \
    size_t field##_offset_ = AddField(#Type, #field, sizeof(Type), 0);                       \
    Type get_##field() const { return *static_cast<Type*>(FieldAt(field##_offset_)); }       \
    void set_##field(Type value) { *static_cast<Type*>(FieldAt(field##_offset_)) = value; }

#define TILING_DATA_FIELD_DEF_ARR(Type, length, field)                                       \
    size_t field##_offset_ = AddField(#Type, #field, sizeof(Type), length);                  \
    Type* get_##field() const { return static_cast<Type*>(FieldAt(field##_offset_)); }       \
    void set_##field(const Type* values) { std::memmove(get_##field(), values, (length) * sizeof(Type)); }

#define TILING_DATA_FIELD_DEF_STRUCT(Type, field) \
    Type field;                                   \
    size_t field##_offset_ = AddStruct(#field, field);

#define END_TILING_DATA_DEF };

#define REGISTER_TILING_DATA_CLASS(registered_as, Name)    \
    [[maybe_unused]] static bool PERFMODEL_UNIQUE_NAME =   \
        ::perfmodel_host::AddTilingStruct(#registered_as, [] { return Name().LayoutAsJson(); });
