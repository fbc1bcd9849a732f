#pragma once

#include <clocale>

namespace convoy {

/// Gives the calling thread a UTF-8 locale for this object's lifetime. libarchive converts names to the thread's locale
/// and drops those that it cannot convert, which in the "C" locale is all but ASCII.
class Utf8Locale {
 public:
  Utf8Locale() : before_(uselocale(utf8())) {}
  ~Utf8Locale() { uselocale(before_); }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  static locale_t utf8() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t before_;
};

}  // namespace convoy
