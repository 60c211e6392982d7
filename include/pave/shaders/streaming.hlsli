// The shader's side of pave::d3d12::Streamer. Before you include it, define either or both of these:
//
//   PAVE_STREAMING_TABLE     a StructuredBuffer<uint> over the streamer's table()
//   PAVE_STREAMING_FEEDBACK  an RWStructuredBuffer<uint> over its feedback()

#ifndef PAVE_STREAMING_HLSLI
#define PAVE_STREAMING_HLSLI

#ifdef PAVE_STREAMING_TABLE
// If a page is resident, so are all its ancestors.
bool pave_is_resident(uint page) { return (PAVE_STREAMING_TABLE[page >> 5] >> (page & 31) & 1) != 0; }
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
  uint earlier;
  InterlockedMax(PAVE_STREAMING_FEEDBACK[4 + 2 * capacity + marked], mark, earlier);
  if (earlier < mark) {
    uint slot;
    InterlockedAdd(PAVE_STREAMING_FEEDBACK[0], 1u, slot);
    if (slot < capacity) {
      PAVE_STREAMING_FEEDBACK[4 + 2 * slot] = page;
      PAVE_STREAMING_FEEDBACK[5 + 2 * slot] = priority;
    }
  }
}
#endif

#endif
