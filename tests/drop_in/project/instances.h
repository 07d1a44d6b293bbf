// What the project's dispatcher sees. Each function returns its number.
#pragma once

// The project defines this, and its layout depends on the project's macros.
struct Settings {
#ifdef WITH_PADDING
  int padding = -1000;
#endif
  int offset = 0;
};
const Settings& project_settings();

template <int N>
int run();

template <int N>
struct Runner {
  int launch();
  int launch_twice();
};
