// Stands in for graph/operator_reg.h. A prototype repeats the definition for the graph compiler, so it is skipped.
#ifndef PERFMODEL_PROTOTYPES_H
#define PERFMODEL_PROTOTYPES_H

namespace perfmodel_host {
struct Prototype {
    Prototype Skip() const { return *this; }
};
}

#define REG_OP(type) [[maybe_unused]] static auto PERFMODEL_UNIQUE_NAME = ::perfmodel_host::Prototype()
#define INPUT(...) Skip()
#define OPTIONAL_INPUT(...) Skip()
#define DYNAMIC_INPUT(...) Skip()
#define OUTPUT(...) Skip()
#define DYNAMIC_OUTPUT(...) Skip()
#define ATTR(...) Skip()
#define REQUIRED_ATTR(...) Skip()
#define DATATYPE(...) Skip()
#define OP_END_FACTORY_REG(type) Skip();

#endif
