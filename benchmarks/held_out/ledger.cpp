// N months at a bank: transfers between accounts that are found by number, then interest and statements.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Posting { long day; std::string memo; long cents; };

constexpr long CUSTOMERS = 3000;
static const std::vector<std::string> purposes = {"rent", "groceries", "salary", "invoice", "gift", "insurance"};
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

struct Account {
    std::string number;
    long balance = 0;
    std::vector<Posting> postings;

    explicit Account(std::string number) : number(std::move(number)) {}

    void post(long day, std::string memo, long cents) {
        balance += cents;
        postings.push_back({day, std::move(memo), cents});
    }

    void print_statement() const {
        std::printf("Account %s\n", number.c_str());
        for (const Posting &posting : postings)
            std::printf("  %02ld %-28s%+10.2f\n", posting.day, posting.memo.c_str(), posting.cents / 100.0);
        std::printf("  balance %.2f\n", balance / 100.0);
    }
};

struct Bank {
    std::vector<std::unique_ptr<Account>> accounts;
    std::unordered_map<std::string, Account *> by_number;
    long refused = 0;

    void open(const std::string &number, long cents) {
        auto account = std::make_unique<Account>(number);
        account->post(1, "opening deposit", cents);
        by_number[number] = account.get();
        accounts.push_back(std::move(account));
    }

    void transfer(long day, const std::string &from, const std::string &to, long cents, const std::string &purpose) {
        auto payer = by_number.find(from), payee = by_number.find(to);
        if (payer == by_number.end() || payee == by_number.end() || payer->second->balance < cents) {
            refused++;
            return;
        }
        payer->second->post(day, purpose + " to " + to, -cents);
        payee->second->post(day, purpose + " from " + from, cents);
    }

    // One customer in ten takes statements on paper.
    void close_month() {
        for (auto &account : accounts) {
            account->post(30, "interest", account->balance / 400);
            if (account->number.back() == '7') account->print_statement();
            account->postings.clear();
        }
    }
};

static std::string account_number(long customer) {
    char text[32];
    std::snprintf(text, sizeof text, "GB%02ld-%06ld", customer % 97, customer);
    return text;
}

int main(int, char **argv) {
    Bank bank;
    for (long i = 0; i < CUSTOMERS; i++) bank.open(account_number(i), roll(500000));
    for (long month = std::atol(argv[1]); month > 0; month--) {
        for (long day = 1; day <= 30; day++) {
            for (long i = 0; i < 400; i++) {
                std::string from = account_number(roll(CUSTOMERS));
                std::string to = account_number(roll(CUSTOMERS + 30));
                long cents = 1 + roll(40000);
                bank.transfer(day, from, to, cents, purposes[roll(purposes.size())]);
            }
        }
        bank.close_month();
    }
    std::printf("%ld transfers refused\n", bank.refused);
}
