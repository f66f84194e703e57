/* Added to the linker's own script, to pad the TLS segment to a multiple of 64 bytes. mk/tls.mk says why.
 * Within a section, "." is the offset from its start. */
SECTIONS
{
    .tbss : {
        *(.tbss .tbss.* .tcommon)
        . += -(ALIGN(SIZEOF(.tdata), 8) + .) & 63;
    }
}
INSERT AFTER .tdata;
