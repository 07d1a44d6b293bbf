#pragma once
#include "nested/base.h"
