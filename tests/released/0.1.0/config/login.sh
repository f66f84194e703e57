# Written by 'regul enable', format 1. 'regul disable' removes it, and so may you.
if [ -r '/tmp/regul-sample/release/lib/libregul.so' ] &&
    [ ! -e "${XDG_CONFIG_HOME:-${HOME-}/.config}/regul/off" ]; then
    case ${LD_PRELOAD-} in
    *libregul.so*) ;;
    *)
        export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}"'/tmp/regul-sample/release/lib/libregul.so'
        export ASAN_OPTIONS="verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"
        export REGUL_STARTED_BY=login
        ;;
    esac
fi
