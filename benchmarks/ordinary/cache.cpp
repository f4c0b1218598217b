// N requests for pages, some far more popular than others, through least-recently-used caches of three sizes.
#include <cstdio>
#include <cstdlib>
#include <list>
#include <string>
#include <unordered_map>

struct Entry { std::string key, page; };

static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

class Cache {
    size_t capacity;
    std::list<Entry> order;  // The newest is first.
    std::unordered_map<std::string, std::list<Entry>::iterator> entries;

public:
    long evictions = 0;

    explicit Cache(size_t capacity) : capacity(capacity) {}

    const Entry *find(const std::string &key) {
        auto found = entries.find(key);
        if (found == entries.end()) return nullptr;
        order.splice(order.begin(), order, found->second);
        return &*found->second;
    }

    void put(const std::string &key, std::string page) {
        if (entries.size() == capacity) {
            entries.erase(order.back().key);
            order.pop_back();
            evictions++;
        }
        order.push_front({key, std::move(page)});
        entries[key] = order.begin();
    }
};

int main(int, char **argv) {
    long requests = std::atol(argv[1]);
    for (long capacity = 200; capacity <= 20000; capacity *= 10) {
        Cache cache(capacity);
        long hits = 0, served = 0;
        for (long i = 0; i < requests; i++) {
            long user = roll(1 + roll(1 + roll(100000)));
            std::string key = "/users/" + std::to_string(user);
            if (const Entry *entry = cache.find(key)) {
                hits++;
                served += entry->page.size();
            } else {
                cache.put(key, "<h1>Profile of " + key + "</h1>");
            }
        }
        std::printf("%6ld entries: %ld hits, %ld evictions, %ld bytes\n", capacity, hits, cache.evictions, served);
    }
}
