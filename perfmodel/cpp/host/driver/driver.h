// Shared by the parts of the program that runs an operator's host code. cpp/host/program.py is its other end.
#ifndef PERFMODEL_DRIVER_H
#define PERFMODEL_DRIVER_H

namespace perfmodel_host {

// The device's figures by section and key, as in the vendor's platform files.
std::map<std::string, std::map<std::string, std::string>>& Figures();

// Sends one line of the reply: a JSON object with a single member.
void Reply(const char* name, const std::string& json);

inline std::string Json(bool value) { return value ? "true" : "false"; }
std::string Json(const std::string& text);
inline std::string Json(const char* text) { return Json(std::string(text)); }
std::string Json(double value);

template <class Number, std::enable_if_t<std::is_integral_v<Number>, int> = 0>
std::string Json(Number value) { return std::to_string(value); }

// `show` turns each item into JSON.
template <class Items, class Show>
std::string JsonList(const Items& items, Show show) {
    std::string json;
    for (const auto& item : items) json += (json.empty() ? "" : ",") + show(item);
    return "[" + json + "]";
}

template <class Item>
std::string Json(const std::vector<Item>& items) { return JsonList(items, [](const Item& item) { return Json(item); }); }

// The values are JSON already.
std::string JsonObject(const std::vector<std::pair<std::string, std::string>>& members);

// Makes the definitions that OP_ADD announced. Some of them register functions as they are made.
void MakeDefinitions();
void DescribeOperators();

}  // namespace perfmodel_host

#endif
