# What Doxygen sees of a header: all that a user calls. Lines are emptied and never dropped, so that warnings name the
# right ones.

function flush(keep, i) {
  for (i = 1; i <= held; ++i) print keep ? lines[i] : ""
  held = 0
}

{
  gsub(/\[\[nodiscard\]\] /, "")
  sub(/^ protected:/, " private:")
}

# Members that are public only so that the library can reach them.
/For Pave's own use|^  friend core::|^  (explicit )?[A-Za-z]+\((const )?core::/ { is_hidden = 1 }
is_hidden {
  is_hidden = !/[;}]$/
  $0 = ""
}

# Of pave::core, only the bases of handles stay. Each declaration is held, with its comment, until it ends.
in_core && (/^}  \/\/ namespace/ || (/^}$/ && !held)) {
  flush(0)
  in_core = 0
}
in_core {
  lines[++held] = $0
  if (/^class (Owner|Holder|RingWriter) \{/) is_base = 1
  if (/^[^ \/].*;$/ || /^}$/) {
    flush(is_base)
    is_base = 0
  }
  next
}
/^namespace (pave::)?core \{/ { in_core = 1 }

{ print }
