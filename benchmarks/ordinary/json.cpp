// N JSON documents, each made at random, printed, parsed back and searched.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

enum Kind { NUMBER, TEXT, ARRAY, OBJECT };
struct Value { Kind kind; long number; std::string text; std::vector<std::string> keys; std::vector<Value> items; };

static const std::vector<std::string> names = {"id", "name", "tags", "owner", "created", "price", "children", "status"};
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static Value generate(long depth) {
    Value value{Kind(depth == 0 ? roll(2) : roll(4))};
    if (value.kind == NUMBER) value.number = roll(100000);
    else if (value.kind == TEXT) {
        const std::string &name = names[roll(8)];
        value.text = name + "-" + std::to_string(roll(1000));
    } else {
        long count = 1 + roll(7);
        for (long i = 0; i < count; i++) {
            if (value.kind == OBJECT) value.keys.push_back(names[i]);
            value.items.push_back(generate(depth - 1));
        }
    }
    return value;
}

static std::string show(const Value &value) {
    if (value.kind == NUMBER) return std::to_string(value.number);
    if (value.kind == TEXT) return "\"" + value.text + "\"";
    std::string out = value.kind == ARRAY ? "[" : "{";
    for (size_t i = 0; i < value.items.size(); i++) {
        if (i > 0) out += ", ";
        if (value.kind == OBJECT) out += "\"" + value.keys[i] + "\": ";
        out += show(value.items[i]);
    }
    out += value.kind == ARRAY ? "]" : "}";
    return out;
}

struct Parser {
    const std::string &text;
    size_t at;

    char peek() {
        while (text[at] == ' ') at++;
        return text[at];
    }

    std::string quoted() {
        size_t start = ++at;
        while (text[at] != '"') at++;
        at++;
        return text.substr(start, at - 1 - start);
    }

    Value parse() {
        char first = peek();
        if (first == '"') return {TEXT, 0, quoted()};
        if (first != '[' && first != '{') {
            long number = 0;
            while (text[at] >= '0' && text[at] <= '9') number = number * 10 + text[at++] - '0';
            return {NUMBER, number};
        }
        Value value{first == '[' ? ARRAY : OBJECT};
        do {
            at++;
            if (value.kind == OBJECT && peek() == '"') {
                value.keys.push_back(quoted());
                at++;
            }
            value.items.push_back(parse());
        } while (peek() == ',');
        at++;
        return value;
    }
};

static long total(const Value &value, const std::string &key) {
    long sum = 0;
    for (size_t i = 0; i < value.items.size(); i++) {
        if (value.kind == OBJECT && value.keys[i] == key) sum += value.items[i].number;
        sum += total(value.items[i], key);
    }
    return sum;
}

int main(int, char **argv) {
    long bytes = 0, prices = 0;
    for (long round = std::atol(argv[1]); round > 0; round--) {
        std::string text = show(generate(5));
        Value parsed = Parser{text, 0}.parse();
        assert(show(parsed) == text);
        bytes += text.size();
        prices += total(parsed, "price");
    }
    std::printf("%ld bytes, prices %ld\n", bytes, prices);
}
