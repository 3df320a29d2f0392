// Stands in for nlohmann/json.hpp. Tiling code parses only what its kernel's compilation recorded, which for an
// Ascend C kernel is nothing, so this is the empty document.
#ifndef PERFMODEL_JSON_H
#define PERFMODEL_JSON_H

namespace nlohmann {

class json {
public:
    using exception = std::runtime_error;
    using parse_error = exception;
    enum class value_t {
        null, object, array, string, boolean, number_integer, number_unsigned, number_float, binary, discarded
    };

    // Every iterator is at the end, since there are no members.
    struct iterator {
        const json& operator*() const { throw Missing(); }
        const json* operator->() const { throw Missing(); }
        const json& value() const { throw Missing(); }
        const std::string& key() const { throw Missing(); }
        iterator& operator++() { return *this; }
        iterator operator++(int) { return *this; }
        bool operator==(const iterator&) const { return true; }
        bool operator!=(const iterator&) const { return false; }
    };
    using const_iterator = iterator;

    json() = default;
    // Code that saves its results as JSON must compile too. What it stores is dropped.
    template <class T> json(const T&) {}
    static json object() { return {}; }
    static json array() { return {}; }
    template <class T> void push_back(const T&) {}

    static json parse(const std::string& text) { return text == "{}" ? json() : throw Missing(); }
    bool empty() const { return true; }
    size_t size() const { return 0; }
    bool is_null() const { return true; }
    value_t type() const { return value_t::null; }
    bool is_discarded() const { return false; }
    bool is_object() const { return false; }
    bool is_array() const { return false; }
    bool is_string() const { return false; }
    bool is_number() const { return false; }
    bool is_number_integer() const { return false; }
    bool is_number_unsigned() const { return false; }
    bool is_number_float() const { return false; }
    bool is_boolean() const { return false; }
    std::string dump(int = 0) const { return "{}"; }
    iterator begin() const { return {}; }
    iterator end() const { return {}; }
    iterator cbegin() const { return {}; }
    iterator cend() const { return {}; }
    std::vector<iterator> items() const { return {}; }
    template <class Key> iterator find(const Key&) const { return end(); }
    template <class Key> bool contains(const Key&) const { return false; }
    template <class Key> size_t count(const Key&) const { return 0; }
    template <class Key> const json& operator[](const Key&) const { return *this; }
    template <class Key> json& operator[](const Key&) { return *this; }
    template <class Key> const json& at(const Key&) const { throw Missing(); }
    template <class Key, class T> T value(const Key&, T otherwise) const { return otherwise; }
    template <class T> T get() const { throw Missing(); }
    template <class T> void get_to(T&) const { throw Missing(); }
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, std::string>>>
    operator T() const { throw Missing(); }
    template <class T> bool operator==(const T&) const {
        return std::is_same_v<T, json> || std::is_null_pointer_v<T>;
    }
    template <class T> bool operator!=(const T& other) const { return !(*this == other); }

private:
    static exception Missing() { return exception("perfmodel's stand-in for nlohmann::json holds no values"); }
};

}  // namespace nlohmann

#endif
