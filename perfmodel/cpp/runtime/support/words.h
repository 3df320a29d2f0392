// Containers of 64-bit words. The support code uses nothing of the C library but these few functions.
#pragma once

using Word = unsigned long long;
using Signed = long long;
using Byte = unsigned char;

extern "C" {
void* calloc(__SIZE_TYPE__ count, __SIZE_TYPE__ size);
void* malloc(__SIZE_TYPE__ size);
void* realloc(void* memory, __SIZE_TYPE__ size);
void free(void* memory);
}

inline Word get(const Byte* place, Word size) {
    Word value = 0;
    if (size == 8) __builtin_memcpy(&value, place, 8);
    else if (size == 4) __builtin_memcpy(&value, place, 4);
    else
        while (size--) value = value << 8 | place[size];
    return value;
}

inline void put(Byte* place, Word size, Word value) {
    if (size == 8) __builtin_memcpy(place, &value, 8);
    else if (size == 4) __builtin_memcpy(place, &value, 4);
    else
        for (Word i = 0; i < size; i++) place[i] = value >> 8 * i;
}

// A growing array. All zero bytes make an empty one.
template <typename T> struct List {
    T* items;
    Word size, capacity;

    ~List() { free(items); }
    T& operator[](Word index) { return items[index]; }
    T* begin() { return items; }
    T* end() { return items + size; }

    // The new items are not set.
    T* extend(Word count) {
        if (__builtin_expect(size + count > capacity, 0)) grow(count);
        size += count;
        return items + size - count;
    }
    void release() { free(items), items = nullptr, size = capacity = 0; }
    // Exchanges the memory of two lists whose items are no longer needed.
    void swap(List& other) {
        T* own_items = items;
        Word own_capacity = capacity;
        items = other.items, capacity = other.capacity;
        other.items = own_items, other.capacity = own_capacity;
        size = other.size = 0;
    }
    void add(const T& item) { *extend(1) = item; }
    void add(const T* first, Word count) { __builtin_memcpy(extend(count), first, count * sizeof(T)); }

private:
    __attribute__((noinline)) void grow(Word count) {
        capacity = 2 * (size + count) + 16;
        items = (T*)realloc(items, capacity * sizeof(T));
    }
};
using Words = List<Word>;

inline bool same(const Word* a, const Word* b, Word count) { return !count || !__builtin_memcmp(a, b, 8 * count); }

// A set of word sequences, each with one word of its own. An entry goes by its place in `words`, which holds its
// length and then its sequence. The word before is the entry's own, and the one before that its hash.
struct Table {
    Words words, slots;
    Word count;

    Word& value(Word entry) { return words[entry - 1]; }

    // Zero if the sequence is absent.
    Word find(const Word* key, Word length) { return count ? slot(key, length, hash(key, length)) : 0; }

    // A new entry's own word is zero.
    __attribute__((noinline)) Word intern(const Word* key, Word length) {
        if (2 * count >= slots.size) rehash();
        Word hashed = hash(key, length), &entry = slot(key, length, hashed);
        if (!entry) {
            Word head[] = {hashed, 0, length};
            words.add(head, 3);
            entry = words.size - 1;
            count++;
            words.add(key, length);
        }
        return entry;
    }

private:
    static Word hash(const Word* key, Word length) {
        Word sum = length;
        for (Word i = 0; i < length; i++) sum = (__builtin_rotateleft64(sum, 23) ^ key[i]) * 0x9E3779B97F4A7C15;
        return sum ^ sum >> 32;
    }

    Word& slot(const Word* key, Word length, Word hashed) {
        for (Word at = hashed;; at++) {
            Word& entry = slots[at & (slots.size - 1)];
            if (!entry ||
                (words[entry - 2] == hashed && words[entry] == length && same(&words[entry + 1], key, length)))
                return entry;
        }
    }

    void rehash() {
        slots.extend(slots.size ? slots.size : 64);
        __builtin_memset(slots.items, 0, 8 * slots.size);
        for (Word entry = 2; entry < words.size; entry += words[entry] + 3)
            slot(&words[entry + 1], words[entry], words[entry - 2]) = entry;
    }
};
