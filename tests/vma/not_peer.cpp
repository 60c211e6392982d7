// Goes with Pave's implementation, as peer.cpp's constant goes with VMA.

namespace pave::test {
extern const bool is_peer = false;
}
