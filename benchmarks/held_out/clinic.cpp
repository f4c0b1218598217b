// N patients pass through the departments of a clinic: a simulation whose events wait in a heap.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <queue>
#include <string>
#include <vector>

struct Patient { long arrived, queued, visits; };
struct Department { std::string name; long free, service; std::queue<Patient *> queue; long served, waited, longest; };

// An event without a department is an arrival. The serial number orders those of one moment.
struct Event { long time, serial; Patient *patient; Department *department; };
struct Later {
    bool operator()(const Event &a, const Event &b) const {
        return a.time != b.time ? a.time > b.time : a.serial > b.serial;
    }
};

static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

struct Clinic {
    std::priority_queue<Event, std::vector<Event>, Later> events;
    std::vector<Department> departments;
    std::map<long, long> stays;
    long now = 0, serial = 0;

    void schedule(long delay, Patient *patient, Department *department) {
        events.push({now + delay, serial++, patient, department});
    }

    void serve(Department &department) {
        while (department.free > 0 && !department.queue.empty()) {
            Patient *patient = department.queue.front();
            department.queue.pop();
            department.free--;
            department.served++;
            department.waited += now - patient->queued;
            schedule(1 + roll(department.service), patient, &department);
        }
    }

    void refer(Patient *patient) {
        if (patient->visits == 0) {
            stays[(now - patient->arrived) / 1000]++;
            delete patient;
            return;
        }
        Department &department = departments[roll(departments.size())];
        patient->visits--;
        patient->queued = now;
        department.queue.push(patient);
        department.longest = std::max<long>(department.longest, department.queue.size());
        serve(department);
    }

    void run(long patients) {
        schedule(0, nullptr, nullptr);
        while (!events.empty()) {
            Event event = events.top();
            events.pop();
            now = event.time;
            if (!event.department) {
                if (--patients > 0) schedule(roll(11), nullptr, nullptr);
                refer(new Patient{now, now, 1 + roll(5)});
            } else {
                event.department->free++;
                serve(*event.department);
                refer(event.patient);
            }
        }
    }
};

int main(int, char **argv) {
    Clinic clinic;
    for (long i = 0; i < 12; i++)
        clinic.departments.push_back({"ward " + std::to_string(i), 10 + 3 * i, 370 + 111 * i});
    clinic.run(std::atol(argv[1]));

    for (const Department &d : clinic.departments)
        std::printf("%-8s%9ld served, mean wait %.2f, longest queue %ld\n", d.name.c_str(), d.served,
                    double(d.waited) / d.served, d.longest);
    for (auto [length, count] : clinic.stays) std::printf("%3ld: %ld\n", length, count);
}
