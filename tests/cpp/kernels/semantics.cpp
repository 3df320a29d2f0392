// Each `CASE` writes numbers to `out`. The same file is compiled by g++, whose answers are the expected ones.
#include <cstdint>
#include <limits>
#include <type_traits>
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

struct Out {
    GM int64_t* next;
    void operator()(int64_t value) { *next++ = value; }
};

struct Point { int x = 1; int y = 2; };
struct Shape { Point corners[2]; int tag; Point* anchor; };
int moved(Point p) { p.x += 10; return p.x; }
void grow(Point& p) { p.x *= 3; }
Point mirrored(const Point& p) { return {p.y, p.x}; }
Point operator+(const Point& a, const Point& b) { return Point{a.x + b.x, a.y + b.y}; }

CASE(structs) {
    Point a, b = a;
    b.x = n;
    out(a.x); out(moved(a)); out(a.x);
    grow(a); out(a.x);
    Point& alias = a; a = b; out(alias.x);
    Shape s{{{3, 4}, {5}}, 7, &a}, t = s;
    t.corners[0].x = 9; t.anchor->y = 40;
    out(s.corners[0].x); out(s.corners[1].y); out(a.y); out(mirrored(a).x); out((a + b).y);
    Shape flat = {1, 2, 3, 4, 5};
    out(flat.corners[1].x); out(flat.anchor == nullptr); out(sizeof(Shape));
    Point named{.y = 8}; out(named.x + named.y);
    Point* p = s.corners; p++; p->x = 77; out(s.corners[1].x); out(p - s.corners); out(p[-1].y);
}

void exchange(int& a, int& b) { int t = a; a = b; b = t; }
void bump(int* p) { ++*p; }
int& larger(int& a, int& b) { return a > b ? a : b; }
int total(const int* values, int count) { int sum = 0; while (count--) sum += *values++; return sum; }
template <typename T, int N> int length(const T (&)[N]) { return N; }
void advance(int*& p) { p += 2; }

CASE(references) {
    int a = n, b = 2, values[5] = {1, 2, 3};
    exchange(a, b); out(a); out(b);
    bump(&a); bump(values + 1); bump(&values[4]); out(a); out(total(values, 5)); out(length(values));
    larger(a, b) = 100; out(a); out(b);
    int& r = values[2]; r <<= 3; out(values[2]);
    Point p; exchange(p.x, values[0]); exchange(p.y, a); out(p.y);
    int* q = values; advance(q); out(*q); out(q > values);
    int i = 0; values[i++] += 5; out(i); out(values[0]); out(values[++i]--); out(values[2]);
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    for (auto& row : grid) for (int& cell : row) cell *= n;
    out(grid[1][2]);
    a = b = 7; out(a + b);
}

int kind(int) { return 1; }
int kind(unsigned) { return 2; }
int kind(int64_t) { return 3; }
int kind(float) { return 4; }
int kind(double) { return 5; }
int kind(const Point&) { return 6; }
int kind(Point&) { return 7; }
template <typename T> int kind(T*) { return 8; }
template <typename T> int which(T) { return 1; }
template <typename T> int which(T*) { return 2; }
template <> int which<bool>(bool) { return 3; }
int which(short) { return 4; }
template <typename T, std::enable_if_t<std::is_integral<T>::value, int> = 0> int only(T) { return 1; }
template <typename T> typename std::enable_if<!std::is_integral_v<T>, int>::type only(T) { return 2; }
int later(int a, int b = 4);
int later(int a, int b) { return a * b; }
namespace outer { namespace inner { struct Tag {}; int found(Tag) { return 11; } constexpr int K = 3; } constexpr int K = 4; }

CASE(overloads) {
    uint8_t small = n; Point p; const Point fixed;
    out(kind(small)); out(kind(1u)); out(kind(small + 1L)); out(kind(1.f * 2)); out(kind(1.f * 2.)); out(kind(p));
    out(kind(fixed)); out(kind(&p)); out(kind('a')); out(kind(0x80000000));
    out(which(1)); out(which(&n)); out(which(true)); out(which(short(1))); out(only(1)); out(only(1.5));
    out(later(n)); out(found(outer::inner::Tag{}));
    namespace in = outer::inner; using namespace outer; out(in::K * 10 + K);
}

template <int N> struct Factorial { static constexpr int64_t value = N * Factorial<N - 1>::value; };
template <> struct Factorial<0> { static constexpr int64_t value = 1; };
template <typename A, typename B = int> struct Traits { enum { id = 0 }; using Wide = int64_t; };
template <typename A> struct Traits<A, A> { enum { id = 1 }; using Wide = uint8_t; };
template <typename A, typename B> struct Traits<A*, B> { enum { id = 2 }; };
template <typename T> constexpr int bits = sizeof(T) * 8;
constexpr int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
constexpr int log2up(unsigned n) { int r = 0; while ((1u << r) < n) r++; return r; }
template <typename... Ts> auto sum(Ts... values) { return (values + ... + 0); }
int count() { return 0; }
template <typename T, typename... Rest> int count(T, Rest... rest) { return 1 + count(rest...); }
template <typename T, int N> class Ring {
public:
    explicit Ring(T first) : size_(1) { items_[0] = first; }
    Ring() : Ring(T(9)) {}
    void push(T value);
    template <typename U> U get(int i) const;
    T& operator[](int i) { return items_[i % N]; }
    static int capacity() { return N; }
private:
    T items_[N] = {};
    int size_;
};
template <typename T, int N> void Ring<T, N>::push(T value) { items_[size_++ % N] = value; }
template <typename T, int N> template <typename U> U Ring<T, N>::get(int i) const { return static_cast<U>(items_[i]); }
template <template <typename, int> class C, typename T> int capacity_of(const C<T, 3>& c) { return c.capacity(); }
struct Config { int rows; bool wide; };
constexpr Config CONFIG{4, true};
constexpr int TABLE[] = {2, 3, 5, 7};
template <const Config& config> int rows() { if constexpr (config.wide) return config.rows * 2; else return config.rows; }

CASE(templates) {
    out(Factorial<15>::value); out(Traits<float>::id); out(Traits<int>::id); out(Traits<int*, bool>::id);
    typename Traits<int>::Wide w = 300; out(w); out(bits<int16_t>);
    int array[fibonacci(6)]; out(sizeof(array)); out(Factorial<log2up(9)>::value);
    out(sum(1, 2u, n)); out(sum()); out(count(1, 2.0, 'c'));
    Ring<uint8_t, 3> ring(250), other;
    ring.push(n + 255); ring[0] += 10; out(ring.get<int>(0)); out(ring.template get<int8_t>(1)); out(other[3]);
    out(capacity_of(ring)); out(rows<CONFIG>()); out(TABLE[n % 4]); out(Factorial<TABLE[1]>::value);
    out(std::numeric_limits<int16_t>::min()); out(std::numeric_limits<uint32_t>::max());
    std::conditional_t<(sizeof(int) > 2), int8_t, int> narrow = 200; out(narrow);
    out(std::is_same_v<decltype(w + 1), int>); out(std::max(n, 3)); out(Factorial<3>::value < 7 || Factorial<2>::value > (1));
}

struct Base { int a; Base(int a) : a(a) {} int name() { return 1; } int ask() { return name(); } static int made; };
int Base::made = 5;
struct Derived : Base { int b; Derived(int x) : Base(x + 1), b(a * 2) { made++; } int name() { return 2 + Base::name(); } };
template <typename Self> struct Mixin { int twice() { return 2 * static_cast<Self*>(this)->once(); } };
struct Uses : Mixin<Uses> { int k = 21; int once() { return k; } };
struct Guard { Out& out; int id; ~Guard() { out(id); } };
struct Meters { int value; operator int() const { return value; } Meters& operator+=(int d) { value += d; return *this; } };
int calls() { static int count = 0; return ++count; }

CASE(classes) {
    Derived d(n); Base& base = d;
    out(d.b); out(d.name()); out(d.ask()); out(base.name()); out(Base::made);
    Uses uses; out(uses.twice());
    { Guard first{out, 1}; Guard second{out, 2}; out(3); }
    Meters m{4}; (m += 2) += 3; out(m + 1);
    calls(); out(calls());
}

enum Color { RED, GREEN = 5, BLUE };
enum class Mode : uint8_t { A = 1, B };
int classify(int x) {
    int score = 0;
    switch (x) { case 0: score += 1; case 1: score += 10; break; default: score += 100; case BLUE: if (x > 8) break; score += 1000; }
    return score;
}

CASE(control) {
    for (int i = 0; i < 10; i++) out(classify(i));
    for (int i = 0; i < 6; ++i) { switch (i % 3) { case 0: continue; case 1: out(-1); default: out(i); } out(99); }
    for (int i = 0; i < 2000000000; i++) if (i == n) { out(i); break; }
    int limit = n + 3;
    for (int i = 0; i < limit; i++) { if (i == 1) limit--; if (i == 2) i++; out(i); }
    for (int i = 10, j = 0; i > j; i -= 3, j++) { if (j == 1) continue; out(i); }
    for (unsigned i = n; i <= 9; i += 2) out(i);
    int k = 0; do { if (++k == 2) continue; out(k); } while (k < 3);
    while (true) if (k++ > 5) break;
    out(k);
    if (int m = n % 2; m) out(m); else out(-m - 1);
    { int k = 50; out(k); } out(k);
    Mode mode = static_cast<Mode>(n % 2 + 1);
    switch (mode) { case Mode::A: out(7); break; case Mode::B: out(8); break; }
    out(k > 0 || ++k); out(k); out(k < 0 && k++); out(!k); out(!!k); out(n ? GREEN : RED);
}

CASE(floats) {
    float third = 1.0f / n, sum = 0;
    for (int i = 0; i < 100; i++) sum += 0.1f;
    union { float f; uint32_t u; } word;
    word.f = third; out(word.u);
    out(*reinterpret_cast<uint32_t*>(&sum)); out(int(-2.7f)); out(int64_t(float(16777217 + n - n)));
    uint32_t bits = 0x40490fdb; out((float&)bits * 1000); out(third == 1.0 / n);
    out(int64_t(float(0x4000004000000001L + (n - n)))); out(1.f / (n - n) > 1e38f); out(7 / 2 * 1.5);
}

template <typename F> int apply(F f, int x) { return f(x); }
struct Scaler { int factor = 3; int run(int x) { auto f = [this](int y) { return y * factor + offset(); }; return f(x); } int offset() { return 1; } };

template <typename T> T smaller_of(T a, T b) { return a < b ? a : b; }
void increase(int& x) { x++; }
int square(int x) { return x * x; }
template <int (*F)(int)> int through(int x) { return F(x); }
template <auto F, typename... Args> auto forwarded(Args&&... args) { return F(std::forward<Args>(args)...); }

CASE(lambdas) {
    int ticks = 0;
    out(through<square>(n)); out(forwarded<smaller_of<int>>(n, 2)); forwarded<increase>(ticks); out(ticks);
    int sum = 0, step = n;
    auto add = [&](int x) { sum += x * step; };
    auto frozen = [=] { return step; };
    add(2); step = 1; add(3); out(sum); out(frozen());
    out(apply([step](auto x) -> uint8_t { return x + step + 255; }, 4)); out(Scaler{}.run(2));
}

namespace library {
inline namespace v1 { typedef struct { uint32_t rows, columns; } Extent, *ExtentPointer; }
template <typename In, typename Out_ = In, bool fused = false> struct Types { using X = In; using Y = Out_; static constexpr bool isFused = fused; };
template <typename T> struct Storage { protected: T cells[4]{}; int used{0}; void put(T v) { cells[used++] = v; } };
template <typename Ts> class Stack : public Storage<typename Ts::X> {
    using Parent = Storage<typename Ts::X>;
    using Parent::cells;
public:
    using Y = typename Ts::Y;
    enum class State { Empty, Some };
    struct Top { Y value; State state; };
    static const int LIMIT;
    template <int times = 1> Stack& push(typename Ts::X v) { for (int i = 0; i != times; i++) Parent::put(v); return *this; }
    Top top() const;
    int peek() { return 1; }
    int peek() const { return 2; }
};
template <typename Ts> const int Stack<Ts>::LIMIT = 4;
template <typename Ts> typename Stack<Ts>::Top Stack<Ts>::top() const { return {Y(cells[this->used - 1]), this->used ? State::Some : State::Empty}; }
template <typename T> struct Name { static int get(); };
template <typename T> int Name<T>::get() { return 1; }
template <> int Name<char>::get() { return 2; }
template <typename T, typename = void> struct HasRows : std::false_type {};
template <typename T> struct HasRows<T, std::void_t<decltype(T::rows)>> : std::true_type {};
template <typename T, typename U> auto ceil_to(T a, U b) -> decltype(a + b) { return b == 0 ? a : (a + b - 1) / b * b; }
template <typename T> constexpr T smaller(const T& a, const T& b) { return a < b ? a : b; }
struct Span { int first, size; constexpr Span(int f, int s) : first(f), size(s) {} constexpr int end() const { return first + size; } };
constexpr int ONE = 1, BELOW = ONE < 2, ABOVE = 2 > ONE;
constexpr Span WHOLE(2, 3);
}

CASE(library_style) {
    using namespace library;
    Stack<Types<int, int8_t>> stack;
    stack.push(1).push<2>(n * 100);
    const auto& view = stack;
    out(view.top().value); out(int(view.top().state)); out(stack.peek()); out(view.peek()); out(decltype(stack)::LIMIT);
    Extent e = {2, 3}; ExtentPointer p = &e; p->rows <<= n; out(e.rows);
    out(Name<int>::get() * 10 + Name<char>::get()); out(HasRows<Extent>::value); out(HasRows<Point>::value);
    out(ceil_to(uint8_t(250), n)); out(ceil_to(-5, 4u)); out(smaller<int64_t>(n, 7u));
    char buffer[WHOLE.end()]; out(sizeof buffer); out(sizeof(buffer) / sizeof(buffer[0]));
    struct Local { int twice(int x) { return 2 * x; } } local; out(local.twice(n));
    static const int sizes[][2] = {{1, 2}, {3, 4}}; out(sizes[n % 2][1]);
    unsigned long long big = ~0ULL; big /= n; out(big); bool flag = n; flag += 2; out(flag);
    auto [rows, columns] = e; rows++; out(rows - e.rows + columns); auto& [across, down] = e; down = 9; out(e.columns);
    std::array<int, 3> triple{1, 2, 3}; triple[1] = n; out(triple[1] + triple.size()); out(std::make_pair(1, n).second);
    out(BELOW + ABOVE);
    int lambda = 1, def = 2, c = 3, range = 4, None = 5; out(lambda + def + c + range + None);
}

int tick(int& counter) { return ++counter; }
struct Counter { int left = 3; bool more() { return left-- > 0; } void drain(Out& out) { for (int i = 0; i < left; i++) { shrink(); out(i); } } void shrink() { left--; } };
struct Deep { int* cell; int own; Deep(int* c) : cell(c), own(0) {} Deep(const Deep& o) : cell(o.cell), own(o.own + 1) {} };
int own_of(Deep d) { return d.own; }
Point global_point;
Point get_point() { return global_point; }
Point& the_point() { return global_point; }
int by_value(Point p) { global_point.x = 50; return p.x; }
int twice_changed(const int& a, int& b) { b++; return a; }

CASE(aliasing) {
    int counter = 0, bound = 4;
    int* p = &bound;
    for (int i = 0; i < bound; i++) { *p -= 1; out(i); }
    for (int i = 0; i < 5 - tick(counter); i++) out(counter);
    Counter c; c.drain(out); while (c.more()) out(c.left);
    uint8_t small = 200; for (int i = 0; i < 3; i++) { out(uint8_t(small + 20)); small += 30; }
    Deep d(p); Deep e = d; out(own_of(e));
    Point q = get_point(); q.x = 9; out(global_point.x); the_point().y = 8; out(global_point.y); out(by_value(global_point));
    Point row[2]; row[0] = q; row[1] = row[0]; row[1].x++; out(row[0].x); std::swap(row[0], row[1]); out(row[0].x);
    const int snapshot = counter; const int& live = counter; counter = 77; out(snapshot); out(live);
    out(twice_changed(counter, counter));
    Point a, b; (n > 2 ? a : b).x = 5; out(a.x); Point picked = n ? a : b; picked.x++; out(a.x);
    int x = 1, y = 2; (n ? x : y) += 4; out(x); int* none = nullptr; out(none ? *none : -1);
    for (int i = 0; i < 2; i++) { Point fresh; fresh.x += i; int zeros[2] = {}; zeros[i]++; out(fresh.x + zeros[0]); }
    int last = 0; for (last = 0; last < 3; last++) {} out(last);
    for (int i = n; i >= 0; --i) for (int j = 0; j < i; j += 2) { if (j > 1) break; out(i * 10 + j); }
    out((x++, y++, x + y)); out(-7 / 2); out(-7 % n); out(-n >> 1); out(1u - 2 > 0); out(-1 < 1u);
}

struct Tally {
    int total = 1;
    int bump() { total += 10; return 2; }
    int grown(const int& seen) { total += 5; return seen; }
};
int overwritten(const int& seen, int* place) { *place = 9; return seen; }

CASE(aliases) {
    Tally tally;
    tally.total += tally.bump(); out(tally.total);
    out(tally.grown(tally.total));
    int x = n;
    out(overwritten(x, &x));
    x += (x = 5); out(x);
    decltype((x)) same = x;
    same = 7; out(x);
}

struct Narrow { int a; };
struct Wide : Narrow { int b; };
struct Chained { int first = 1; int second = first + 1; };
bool operator<(const Narrow& x, const Narrow& y) { return x.a < y.a; }

CASE(copies) {
    Wide d{{1}, 2}, e{{3}, 4};
    Narrow& base = d;
    base = e; out(d.a); out(d.b);
    Narrow moved = std::move(base), last = (n, base);
    moved.a = last.a = 0; out(d.a);
    out(std::max(moved, base).a);
    int both[] = {1, 2};
    auto [p, q] = both;
    p = 7; out(both[0]);
    Chained chained{++n}; out(chained.second); out(n);
}

struct Left { int x = 1; int get() { return x; } int left() { return get(); } };
struct Right { int y = 2; int get() { return y; } int right() { return get(); } };
struct Both : Left, Right {};
int pick(long) { return 1; }
int picked_early() { return pick(1); }
int pick(int) { return 2; }
constexpr int DEPTH = 1;
template <typename T> struct Lower {
    static constexpr int DEPTH = 2;
    template <typename C, int (C::*method)(int)> int through(C* object) { return (object->*method)(4); }
};
template <typename T> struct Upper : Lower<T> {
    int twice(int x) { return 2 * x; }
    int depths() { return 10 * DEPTH + this->DEPTH + this->template through<Upper, &Upper::twice>(this); }
};
using Alias = struct Aliased { int v; Aliased(int v) : v(v) {} };
Alias global_one(DEPTH);

CASE(lookup) {
    Both both;
    out(both.left()); out(both.right());
    out(picked_early()); out(pick(1));
    out(Upper<int>().depths()); out(global_one.v);
}

#pragma pack(push, 2)
struct Packed { char a; int64_t b; };
#pragma pack(pop)
struct Loose { int64_t a; char b; };
struct Looser : Loose { char c; };
struct alignas(32) Block { int a; };
struct Word { char a; } __attribute__((aligned(8)));
enum class Byte : uint8_t { TOP = 255 };
template <size_t... indices> int added(std::index_sequence<indices...>) { return (indices + ...); }
template <int mode> struct Chosen {
    static constexpr int value = [] { if constexpr (mode == 1) return 5; else return 6; }();
};
int corner(const int rows[][2]) { return rows[1][1]; }
#if 1 == 2 or not defined(NOTHING)
constexpr int SPELLED = 1;
#endif

CASE(layouts_and_traits) {
    out(sizeof(Packed)); out(sizeof(Looser)); out(sizeof(Block)); out(sizeof(Word));
    out(std::is_base_of_v<Narrow, Wide>); out(std::is_base_of_v<Wide, Narrow>); out(std::is_enum_v<Byte>);
    out(std::is_convertible_v<int, Byte>); out(std::disjunction_v<std::false_type, std::is_class<Wide>>);
    out(sizeof(std::underlying_type_t<Byte>)); out(added(std::make_index_sequence<4>{}));
    int rows[Chosen<1>::value][2] = {1, 2, 3, 4};
    out(corner(rows)); out(SPELLED); out(powf(2, n) + fmaxf(n, 1));
    std::array<int, 2> filled;
    filled.fill(n);
    for (int item : filled) out(item);
}
