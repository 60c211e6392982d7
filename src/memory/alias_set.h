#pragma once

#include <array>
#include <bit>
#include <string_view>

#include "memory/alias_layout.h"
#include "memory/resource.h"

namespace pave::core {

/// Writes a declaration as words, or compares it with those of an earlier one, which takes no memory.
class DeclarationKey {
 public:
  explicit DeclarationKey(std::span<const uint64_t> earlier) : earlier_(earlier) {}
  /// They have room for as many as a comparison has counted.
  explicit DeclarationKey(Vector<uint64_t>* words) : words_(words) {}

  template <class... Numbers>
  void add(Numbers... numbers) {
    (add_word(static_cast<uint64_t>(numbers)), ...);
  }
  template <class T>
  void add_list(std::span<const T> list) {
    add(list.size());
    for (const T number : list) add(number);
  }
  /// The words can be read as the text again, with its terminator.
  void add_text(std::string_view text) {
    for (size_t at = 0; at <= text.size(); at += sizeof(uint64_t)) {
      std::array<char, sizeof(uint64_t)> word{};
      text.copy(word.data(), word.size(), at);
      add_word(std::bit_cast<uint64_t>(word));
    }
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool is_same() const { return is_same_ && size_ == earlier_.size(); }

 private:
  void add_word(uint64_t word) {
    if (words_) words_->push_back(word);
    is_same_ = is_same_ && size_ < earlier_.size() && earlier_[size_] == word;
    ++size_;
  }

  std::span<const uint64_t> earlier_;
  Vector<uint64_t>* words_ = nullptr;
  size_t size_ = 0;
  bool is_same_ = true;
};

/// A back end's part in making the resources of one list.
class AliasMaker {
 public:
  /// Fills in what the member needs. Its object may come from either call, and is destroyed for it.
  virtual Result<> prepare(size_t index, AliasMember& member) = 0;
  virtual Result<> place(size_t index, AliasMember& member, const Block& block) = 0;

 protected:
  ~AliasMaker() = default;
};

/// Resources that share blocks of their own. It has one layout at a time, and earlier ones until they retire.
class AliasSet : public Resource {
 public:
  /// The next layout. Until `commit` it only borrows from the current one, so that a failure changes nothing.
  class Draft {
   public:
    explicit Draft(AliasSet& set) : set_(set) {}
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() { set_.destroy(layout_); }

    /// The caller then adds the members, and the key.
    [[nodiscard]] Result<> open(size_t member_count, size_t key_size);
    [[nodiscard]] AliasLayout& layout() { return *layout_; }

    /// Each makes all the blocks and resources.
    [[nodiscard]] Result<> build_planned(AliasMaker& maker, const TransientOptions& options);
    [[nodiscard]] Result<> build_by_hand(AliasMaker& maker);
    void commit();

   private:
    void keep_persistent();
    Result<> prepare(AliasMaker& maker);
    void keep_blocks();
    Result<> back(AliasMaker& maker);

    AliasSet& set_;
    AliasLayout* layout_ = nullptr;
  };

  [[nodiscard]] Result<> open(const TransientSetDesc& desc);
  using Resource::check_open;

  [[nodiscard]] std::span<const uint64_t> key() const {
    return current_ ? current_->key : std::span<const uint64_t>();
  }
  [[nodiscard]] std::span<const AliasMember> members() const {
    return current_ ? current_->members : std::span<const AliasMember>();
  }
  /// For a declaration that changes nothing.
  void mark_old();
  [[nodiscard]] AliasStatistics alias_statistics() const;

 protected:
  explicit AliasSet(Context& context) : Resource(context) {}
  ~AliasSet() = default;

 private:
  void retire(Garbage& garbage) override;
  [[nodiscard]] bool is_busy() const override { return !retiring_.empty(); }
  [[nodiscard]] Statistics measure() const override;
  [[nodiscard]] const char* noun() const override { return "a set of aliases"; }
  [[nodiscard]] const char* kind() const override { return "aliases"; }
  void survey(Survey& survey) const override;
  void close() override;

  void destroy(AliasLayout* layout);

  TransientSetDesc desc_;
  AliasLayout* current_ = nullptr;
  List<AliasLayout> retiring_;
};

/// One that has its layout from the caller, for life.
class FixedAliasSet final : public AliasSet {
 public:
  explicit FixedAliasSet(Context& context) : AliasSet(context) {}
};

/// Says which resource of a list an error is about.
inline Error about_resource(size_t index, Error error) { return error.append("that is resource {}", index); }

}  // namespace pave::core
