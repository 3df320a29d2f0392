// The bodies for tiling_structs.h and template_keys.h.
#include "driver.h"

namespace optiling {

TilingDef::TilingDef(const char* name, const char* file) : name_(name), file_(file) {}
TilingDef::TilingDef(const TilingDef&) = default;
TilingDef& TilingDef::operator=(const TilingDef&) = default;
TilingDef::~TilingDef() = default;

size_t TilingDef::AddField(const char* type, const char* name, size_t element_bytes, size_t length) {
    const size_t offset = (bytes_.size() + element_bytes - 1) / element_bytes * element_bytes;
    bytes_.resize(offset + element_bytes * std::max<size_t>(length, 1));
    fields_.push_back({type, name, offset, length, 0});
    return offset;
}

size_t TilingDef::AddStruct(const char* name, const TilingDef& member) {
    const size_t offset = GetDataSize();
    bytes_.resize(offset + member.GetDataSize());
    const ptrdiff_t distance = reinterpret_cast<intptr_t>(&member) - reinterpret_cast<intptr_t>(this);
    fields_.push_back({member.name_, name, offset, 0, distance});
    // In the toolkit a nested struct only points at its bytes, so setting a copy of it sets the original too.
    Nested(fields_.back()).buffer_ = member.bytes_.data();
    return offset;
}

void* TilingDef::FieldAt(size_t offset) const { return (buffer_ ? buffer_ : bytes_.data()) + offset; }

TilingDef& TilingDef::Nested(const Field& field) const {
    return *reinterpret_cast<TilingDef*>(reinterpret_cast<intptr_t>(this) + field.distance);
}

void TilingDef::SetDataPtr(void* buffer) {
    buffer_ = static_cast<uint8_t*>(buffer);
    for (const Field& field : fields_) {
        if (buffer_ && field.distance) Nested(field).SetDataPtr(buffer_ + field.offset);
    }
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) const {
    if (buffer_) return;  // Its fields are already where SetDataPtr put them.
    if (GetDataSize() > capacity) {
        return DlogRecord(OP, DLOG_ERROR, "%s needs %zu bytes, and the buffer has %zu", name_, GetDataSize(), capacity);
    }
    const std::function<void(const TilingDef&, uint8_t*)> save = [&](const TilingDef& part, uint8_t* start) {
        std::copy(part.bytes_.begin(), part.bytes_.end(), start);
        for (const Field& field : part.fields_) {
            if (field.distance) save(part.Nested(field), start + field.offset);
        }
    };
    save(*this, static_cast<uint8_t*>(std::memset(buffer, 0, GetDataSize())));
}

std::string TilingDef::LayoutAsJson() const {
    using namespace perfmodel_host;
    const auto field_as_json = [this](const Field& field) {
        return JsonObject({{"type", Json(field.type)},
                           {"name", Json(field.name)},
                           {"length", Json(field.length)},
                           {"struct", field.distance ? Nested(field).LayoutAsJson() : "null"}});
    };
    return JsonObject({{"name", Json(name_)}, {"file", Json(file_)}, {"fields", JsonList(fields_, field_as_json)}});
}

}  // namespace optiling

namespace perfmodel_host {
namespace {

// The position of a value among an unsigned parameter's choices, or -1. They start with their form. Unless that is a
// plain list, the number of ranges and both ends of each come before the single values.
int64_t PositionOf(uint64_t value, std::initializer_list<uint64_t> choices) {
    const uint64_t* next = choices.begin();
    int64_t position = 0;
    if (*next++ != ASCENDC_TPL_UI_LIST) {
        for (uint64_t ranges = *next++; ranges > 0; --ranges, next += 2) {
            if (next[0] <= value && value <= next[1]) return position + (value - next[0]);
            position += next[1] - next[0] + 1;
        }
    }
    const uint64_t* found = std::find(next, choices.end(), value);
    return found == choices.end() ? -1 : position + (found - next);
}

}  // namespace

uint64_t PackKey(std::initializer_list<TemplateParameter> parameters, std::initializer_list<uint64_t> values,
                 const char* file, int line) {
    uint64_t key = 0;
    int bits_used = 0;
    for (size_t index = 0; index < std::min(parameters.size(), values.size()); ++index) {
        const TemplateParameter& parameter = parameters.begin()[index];
        const uint64_t value = values.begin()[index];
        const int64_t packed = parameter.by_position ? PositionOf(value, parameter.choices) : value;
        if (packed < 0 || bits_used + parameter.bits > 64) {
            const char* reason = packed < 0 ? "is not among its declared values" : "does not fit in the key's 64 bits";
            ReportError(file, line, "the template argument %s = %" PRIu64 " %s", parameter.name, value, reason);
            return INVALID_TILING_KEY;
        }
        key |= static_cast<uint64_t>(packed) << bits_used;
        bits_used += parameter.bits;
    }
    return key;
}

}  // namespace perfmodel_host
