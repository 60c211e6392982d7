// The shader's side of pave::vk::Streamer. Before you include it, define either or both of these as an array of
// uint, however you bind it:
//
//   PAVE_STREAMING_TABLE     the streamer's table()
//   PAVE_STREAMING_FEEDBACK  its feedback()

#ifndef PAVE_STREAMING_GLSL
#define PAVE_STREAMING_GLSL

#ifdef PAVE_STREAMING_TABLE
// If a page is resident, so are all its ancestors.
bool pave_is_resident(uint page) { return (PAVE_STREAMING_TABLE[page >> 5] >> (page & 31u) & 1u) != 0u; }
#endif

#ifdef PAVE_STREAMING_FEEDBACK
// Asks for a page and its ancestors, with a priority up to 65535. Ask in every frame that wants it, resident or
// not. A repeat takes no room in the feedback, unless it raises the priority.
void pave_request_page(uint page, uint priority) {
  uint capacity = PAVE_STREAMING_FEEDBACK[1];
  priority = min(priority, 65535u);
  uint mark = PAVE_STREAMING_FEEDBACK[2] + priority;
  // Unknown pages share one mark, and go to the host to be reported.
  uint marked = min(page, PAVE_STREAMING_FEEDBACK[3]);
  if (atomicMax(PAVE_STREAMING_FEEDBACK[4u + 2u * capacity + marked], mark) >= mark) return;
  uint slot = atomicAdd(PAVE_STREAMING_FEEDBACK[0], 1u);
  if (slot >= capacity) return;
  PAVE_STREAMING_FEEDBACK[4u + 2u * slot] = page;
  PAVE_STREAMING_FEEDBACK[5u + 2u * slot] = priority;
}
#endif

#endif
