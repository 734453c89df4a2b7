#include "common/lab_marker.h"

#include "common/file.h"

#include <string.h>

bool lab_marker_present(void)
{
    struct buf map = BUF_INIT(4 * KIB);
    /* Only the first user namespace maps every id. */
    bool present = file_exists(LAB_MARKER_PATH) && file_read("/proc/self/uid_map", &map, NULL) &&
                   !strstr(buf_text(&map), "4294967295");

    buf_free(&map);
    return present;
}
