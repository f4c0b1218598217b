// N revisions of a text of about 200 lines, each compared with the one before by their longest common subsequence.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

using Lines = std::vector<std::string>;
struct Change { char sign; size_t number; std::string line; };

static const Lines words = {"if", "count", "return", "value", "while", "index", "total", "print", "name", "end"};
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static Lines split_lines(const std::string &text) {
    Lines lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

static std::string make_line() {
    std::string line(2 * roll(3), ' ');
    for (long count = 1 + roll(5); count > 0; count--) line += words[roll(words.size())] + " ";
    return line + "\n";
}

static std::string revise(const std::string &text) {
    std::string revised;
    Lines lines = split_lines(text);
    for (const std::string &line : lines) {
        if (roll(20) != 0) revised += line + "\n";
        if (roll(lines.size()) < 10) revised += make_line();
    }
    return revised;
}

static std::vector<Change> compare(const Lines &before, const Lines &after) {
    // common[i][j] is the length of the longest subsequence that before[i..] and after[j..] share.
    std::vector<std::vector<long>> common(before.size() + 1, std::vector<long>(after.size() + 1));
    for (long i = before.size() - 1; i >= 0; i--) {
        for (long j = after.size() - 1; j >= 0; j--) {
            if (before[i] == after[j]) common[i][j] = common[i + 1][j + 1] + 1;
            else common[i][j] = std::max(common[i + 1][j], common[i][j + 1]);
        }
    }

    std::vector<Change> changes;
    size_t i = 0, j = 0;
    while (i < before.size() || j < after.size()) {
        if (i < before.size() && j < after.size() && before[i] == after[j]) {
            i++;
            j++;
        } else if (j == after.size() || (i < before.size() && common[i + 1][j] >= common[i][j + 1])) {
            changes.push_back({'-', i + 1, before[i]});
            i++;
        } else {
            changes.push_back({'+', j + 1, after[j]});
            j++;
        }
    }
    return changes;
}

int main(int, char **argv) {
    std::string text;
    for (long i = 0; i < 200; i++) text += make_line();
    long revisions = std::atol(argv[1]);
    for (long revision = 1; revision <= revisions; revision++) {
        std::string revised = revise(text);
        std::printf("@@ revision %ld\n", revision);
        for (const Change &change : compare(split_lines(text), split_lines(revised)))
            std::printf("%c%4zu %s\n", change.sign, change.number, change.line.c_str());
        text = std::move(revised);
    }
}
