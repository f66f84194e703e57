/* Marks code that protects the program, and that a test is known to depend on. 'make guards' replaces each
 * marked expression in turn, as tools/guards.toml says, and checks that its test then fails. */
#pragma once

#define GUARD(name, ...) (__VA_ARGS__)
