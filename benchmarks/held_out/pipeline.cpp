// N batches of sensor readings, each filtered, converted, grouped and summed by generic functions that take closures.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <unordered_map>
#include <vector>

struct Reading { long sensor, hour, raw; };
struct Sample { long hour; double degrees; };

static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

template <class T, class Keep> std::vector<T> filter(const std::vector<T> &items, Keep keep) {
    std::vector<T> kept;
    for (const T &item : items) {
        if (keep(item)) kept.push_back(item);
    }
    return kept;
}

template <class T, class Change> auto transform(const std::vector<T> &items, Change change) {
    std::vector<decltype(change(items[0]))> changed;
    for (const T &item : items) changed.push_back(change(item));
    return changed;
}

template <class T, class U, class Combine> U fold(const std::vector<T> &items, U total, Combine combine) {
    for (const T &item : items) total = combine(total, item);
    return total;
}

template <class T, class Key> auto group_by(const std::vector<T> &items, Key key) {
    std::unordered_map<long, std::vector<T>> groups;
    for (const T &item : items) groups[key(item)].push_back(item);
    return groups;
}

static std::function<double(long)> calibration(double gain, double offset) {
    return [=](long raw) { return raw * gain + offset; };
}

int main(int, char **argv) {
    std::vector<std::function<double(long)>> calibrations;
    for (long i = 0; i < 16; i++) calibrations.push_back(calibration(0.01 + i / 4000.0, i - 8));

    long alarms = 0;
    double spread = 0;
    for (long batch = std::atol(argv[1]); batch > 0; batch--) {
        std::vector<Reading> readings;
        for (long i = 0; i < 2000; i++) readings.push_back({roll(16), roll(24), roll(4096)});
        long broken = roll(16);
        auto valid = filter(readings, [&](const Reading &r) { return r.sensor != broken && r.raw > 100; });
        auto samples =
            transform(valid, [&](const Reading &r) { return Sample{r.hour, calibrations[r.sensor](r.raw)}; });
        auto hours = group_by(samples, [](const Sample &s) { return s.hour; });
        for (long hour = 0; hour < 24; hour++) {
            if (!hours.count(hour)) continue;
            auto degrees = transform(hours[hour], [](const Sample &s) { return s.degrees; });
            double mean = fold(degrees, 0.0, [](double sum, double x) { return sum + x; }) / degrees.size();
            auto squares = [&](double sum, double x) { return sum + (x - mean) * (x - mean); };
            double deviation = std::sqrt(fold(degrees, 0.0, squares) / degrees.size());
            alarms += filter(degrees, [&](double x) { return x > mean + 2 * deviation; }).size();
            spread += deviation;
        }
    }
    std::printf("%ld alarms, spread %.4f\n", alarms, spread);
}
