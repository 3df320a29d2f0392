// Asks Python, which has the device, and waits for its answer. cpp/programs/process.py is the other end.
#include <fcntl.h>
#include <unistd.h>

#include <functional>

#include "program.h"

extern "C" void perfmodel_anchor();

namespace perfmodel_host {

struct Answer { int64_t status; uint64_t value; };

int FileNamedBy(const char* variable) {
    const int file = std::atoi(std::getenv(variable));
    fcntl(file, F_SETFD, FD_CLOEXEC);
    return file;
}

// `caller` is the address that the runtime's function returns to, from which Python can find the program's line.
Answer AskJson(const char* request, const void* caller, std::vector<std::string> words) {
    static std::mutex turn;
    static const int answers = FileNamedBy("PERFMODEL_ANSWER_FILE");
    const std::lock_guard<std::mutex> lock(turn);
    const intptr_t frame = reinterpret_cast<intptr_t>(caller) - 1 - reinterpret_cast<intptr_t>(&perfmodel_anchor);
    words.insert(words.begin(), {Json(request), Json(frame)});
    std::cout.flush();
    std::fflush(stdout);
    Reply("request", JsonList(words, [](const std::string& word) { return word; }));
    Answer answer;
    ssize_t size;
    do size = read(answers, &answer, sizeof answer); while (size < 0 && errno == EINTR);
    if (size != sizeof answer) std::_Exit(1);
    return answer;
}

template <class... Numbers>
Answer Ask(const char* request, const void* caller, Numbers... numbers) {
    return AskJson(request, caller, {Json((uint64_t)numbers)...});
}

// The work that was given to some streams while they were captured.
using Graph = std::vector<std::function<aclError()>>;

// The graph that each stream or event is being captured into.
struct Captures {
    std::mutex turn;
    std::map<const void*, Graph*> graphs;

    Graph* Of(const void* stream_or_event) {
        const std::lock_guard<std::mutex> lock(turn);
        const auto found = graphs.find(stream_or_event);
        return found == graphs.end() ? nullptr : found->second;
    }

    void Join(const void* stream_or_event, Graph* graph) {
        const std::lock_guard<std::mutex> lock(turn);
        if (graph) graphs[stream_or_event] = graph;
    }

    void End(const Graph* graph) {
        const std::lock_guard<std::mutex> lock(turn);
        for (auto each = graphs.begin(); each != graphs.end();) each = each->second == graph ? graphs.erase(each) : ++each;
    }
};

Captures& Capturing() {
    static auto* captures = new Captures;  // Static destructors may still use streams.
    return *captures;
}

aclError InStream(aclrtStream stream, std::function<aclError()> work) {
    Graph* graph = Capturing().Of(stream);
    return graph ? (graph->push_back(std::move(work)), ACL_SUCCESS) : work();
}

std::string Demangled(const std::type_info& type) {
    int status = 0;
    const char* mangled = type.name() + (type.name()[0] == '*');
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, &status), std::free);
    return name ? name.get() : mangled;
}

namespace {

thread_local std::vector<std::string> prepared;

std::string List(const std::vector<std::string>& items) {
    return JsonList(items, [](const std::string& item) { return item; });
}

struct sigaction crash_action;

// A pointer to the device is no address on the host. x86-64 does not say which such address a fault was at, so Python
// is given all the registers to look for one.
void OnBadAddress(int number, siginfo_t* fault, void* context) {
    const auto send = [](uintptr_t word) { dprintf(FileNamedBy("PERFMODEL_REPLY_FILE"), "{\"address\":%ju}\n", uintmax_t{word}); };
    send(reinterpret_cast<uintptr_t>(fault->si_addr));
#if defined(__linux__) && defined(__x86_64__)
    if (fault->si_code == SI_KERNEL) {
        for (int index : {REG_RAX, REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_RBX}) {
            send(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[index]);
        }
    }
#endif
    crash_action.sa_handler(number);
}

// It runs after the handlers of crashes are set, and before the program's own static initialisers.
__attribute__((constructor(102))) void Start() {
    FileNamedBy("PERFMODEL_REPLY_FILE");
    std::istringstream figures(std::getenv("PERFMODEL_FIGURES"));
    for (std::string section, key, value; figures >> section >> key >> value;) Figures()[section][key] = value;
    struct sigaction action = {};
    action.sa_sigaction = OnBadAddress;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int number : {SIGSEGV, SIGBUS}) sigaction(number, &action, &crash_action);
}

}  // namespace

void PrepareJson(int source, const std::type_info& local_type, const std::vector<std::string>& arguments) {
    prepared = {Json(source), Json(Demangled(local_type)), List(arguments)};
}

void LaunchJson(const char* file, int line, const std::vector<std::string>& configuration, aclrtStream stream) {
    std::vector<std::string> words = {Json(std::string(file) + ":" + std::to_string(line)), List(configuration)};
    words.insert(words.end(), prepared.begin(), prepared.end());
    InStream(stream, [words] { return AskJson("launch", nullptr, words).status; });
}

}  // namespace perfmodel_host
