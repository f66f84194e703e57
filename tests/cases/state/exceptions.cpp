/* Exceptions thrown and caught inside a share, with barriers while they are in flight, and thread_local
 * objects. */
#include <exception>
#include <stdexcept>
#include <string>

#include "tests/cases/case.h"

static thread_local std::string name = std::to_string(omp_get_thread_num());

struct meeting {
    ~meeting()
    {
#pragma omp barrier
        CHECK(std::uncaught_exceptions() == 1);
    }
};

__attribute__((noinline)) static void throw_name()
{
    meeting while_unwinding;
    throw std::runtime_error(name);
}

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        try {
            try {
                throw_name();
            } catch (...) {
#pragma omp barrier
                throw;
            }
        } catch (const std::runtime_error &error) {
            CHECK(error.what() == std::to_string(omp_get_thread_num()));
        }
        CHECK(!std::current_exception());
    }
}

int main()
{
    return run_case(call);
}
