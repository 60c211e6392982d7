#pragma once

#include <pave/holder.h>
#include <pave/result.h>

namespace pave {

template <class Api>
struct BasicArrayDesc {};
template <class Api>
class BasicRawArray {};
template <class Api, class T>
class BasicArray;

}  // namespace pave
