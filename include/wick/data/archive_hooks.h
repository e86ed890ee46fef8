#pragma once

namespace wick {

namespace serialize {
class InputArchive;
class OutputArchive;
}  // namespace serialize

namespace data::detail {

/// libtorch makes every sampler and stateful dataset override these. wick has no archives, and never calls them.
class ArchiveHooks {
 public:
  virtual ~ArchiveHooks() = default;
  virtual void save(serialize::OutputArchive&) const {}
  virtual void load(serialize::InputArchive&) {}
};

}  // namespace data::detail
}  // namespace wick
