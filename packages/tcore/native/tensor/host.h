// What the lower layers need from Python, filled in at import so that they include none of it.
#pragma once

namespace tc {

struct Host {
  // These three take the GIL if the thread does not hold it.
  void (*retain)(void* object);
  void (*release)(void* object);
  void (*warn)(const char* message);

  void* (*unlock)();  // releases the GIL
  void (*lock)(void* token);
  void (*destroy_autograd)(void* state);
};

inline Host host;

}  // namespace tc
