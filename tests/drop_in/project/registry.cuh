#pragma once

int add_to_registry(int (*function)());

#define REGISTER(function) static const int registered = add_to_registry(function)
