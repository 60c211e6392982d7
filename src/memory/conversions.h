#pragma once

// Between an API's points and slices and the neutral ones.

#include <pave/allocator.h>

#include "memory/arena.h"

namespace pave::core {

template <class Api>
Point to_core(const BasicPoint<Api>& point) {
  return {to_handle(point.timeline), point.value, point.counter};
}

template <class Api>
Result<BasicPoint<Api>> to_public(const Result<Point>& point) {
  PAVE_TRY(point);
  return BasicPoint<Api>{from_handle<typename Api::Timeline>(point->timeline), point->value};
}

template <class Api>
Result<BasicSlice<Api>> to_public(const Result<Slice>& slice) {
  PAVE_TRY(slice);
  return BasicSlice<Api>{from_handle<typename Api::Buffer>(slice->buffer),
                         slice->offset,
                         slice->size,
                         slice->address,
                         slice->data,
                         slice->id};
}

}  // namespace pave::core
