// N words, half of them mistyped, each corrected to the commonest known word within one edit.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unordered_map>
#include <vector>

using Counts = std::unordered_map<std::string, long>;

static const std::string LETTERS = "abcdefghijklmnopqrstuvwxyz";
static const std::vector<std::string> syllables = {"an", "ber", "co", "de",  "er", "ful",  "in",
                                                   "ly", "mo",  "ny", "pre", "st", "tion", "u"};
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static std::string make_word() {
    std::string word;
    for (long count = 2 + roll(4); count > 0; count--) word += syllables[roll(syllables.size())];
    return word;
}

static std::vector<std::string> edits(const std::string &word) {
    std::vector<std::string> found;
    for (size_t i = 0; i <= word.size(); i++) {
        std::string left = word.substr(0, i), right = word.substr(i);
        std::string rest = right.empty() ? "" : right.substr(1);
        if (!right.empty()) found.push_back(left + rest);
        if (!rest.empty()) found.push_back(left + rest[0] + right[0] + rest.substr(1));
        for (char letter : LETTERS) {
            if (!right.empty()) found.push_back(left + letter + rest);
            found.push_back(left + letter + right);
        }
    }
    return found;
}

static std::string correct(const Counts &counts, const std::string &word) {
    if (counts.count(word)) return word;
    std::string best = word;
    long most = 0;
    for (const std::string &candidate : edits(word)) {
        auto found = counts.find(candidate);
        if (found != counts.end() && found->second > most) {
            best = candidate;
            most = found->second;
        }
    }
    return best;
}

int main(int, char **argv) {
    long words = std::atol(argv[1]);
    Counts counts;
    for (long i = 0; i < 2 * words; i++) counts[make_word()]++;

    long changed = 0, restored = 0;
    for (long i = 0; i < words; i++) {
        std::string meant = make_word(), typed = meant;
        if (roll(2) == 0) {
            long at = roll(meant.size());
            typed[at] = LETTERS[roll(26)];
        }
        std::string fixed = correct(counts, typed);
        if (fixed != typed) changed++;
        if (fixed == meant) restored++;
        if (i % 1000 == 0) std::printf("%s -> %s\n", typed.c_str(), fixed.c_str());
    }
    std::printf("%ld changed, %ld right\n", changed, restored);
}
