// What a device's shell is told when we log in. device/remote/login.cpp reads its answers.
#pragma once

#include <string_view>
#include <utility>

namespace nndyno::remote {

// Where Android looks for DSP code while that variable is not set.
inline constexpr std::pair kAndroidDspPath{"ADSP_LIBRARY_PATH", "/vendor/lib/rfsa/adsp;/vendor/dsp/cdsp;/dsp"};

// Each script is one compound command, which the shell reads to its end before it runs any of it.
inline constexpr std::string_view kQuestions = R"sh({
say() { printf '\nnndyno:%s=%s\n' "$1" "$2"; }
home=${XDG_CACHE_HOME:-$HOME/.cache}/nndyno
if [ -n "$(getprop ro.build.version.sdk)" ]; then
  if [ -w /data/local/tmp ]; then home=/data/local/tmp/nndyno; fi
  for key in build.version.sdk build.version.release product.brand product.model product.cpu.abi soc.model \
    board.platform; do
    say "ro.$key" "$(getprop "ro.$key")"
  done
else
  case $(ldd --version 2>&1) in *musl*) say musl yes ;; esac
  say bits "$(getconf LONG_BIT)"
fi
folder=${NNDYNO_HOME:-$home}/device
case $folder in /*) ;; *) folder=$PWD/$folder ;; esac
say folder "$folder"
say LD_LIBRARY_PATH "$LD_LIBRARY_PATH"
say ADSP_LIBRARY_PATH "$ADSP_LIBRARY_PATH"
if [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; then say nvidia yes; fi
say system "$(uname -s)"
say machine "$(uname -m)"
say next asked
} </dev/null 2>/dev/null
)sh";

// Every way out of it ends the shell, which must never take the rest of a worker for commands.
inline constexpr std::string_view kBecomeAgent = R"sh(if true; then
worker=$folder/{name}
whole() {{ [ -f "$1" ] && [ "$(($(wc -c <"$1")))" -eq {size} ]; }}
if ! whole "$worker"; then
  mkdir -p "$folder" && true >"$worker.$$" || exit 1
  say next send
  trap '' XFSZ
  head -c {size} >"$worker.$$" && whole "$worker.$$" && chmod 700 "$worker.$$" && mv -f "$worker.$$" "$worker" ||
    {{ rm -f "$worker.$$"; exit 1; }}
fi
say next run
exec $NNDYNO_LAUNCHER "$worker" --agent {patience}ns
exit 1
fi
)sh";

}  // namespace nndyno::remote
