set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_DEBUG "-g1")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
add_compile_definitions(_GNU_SOURCE ASSAY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wno-format-nonliteral
                    -Wno-format-truncation -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wwrite-strings -Wundef -Wno-missing-field-initializers
                    -fstack-protector-strong -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack,--as-needed)
if(ASSAY_WERROR)
  add_compile_options(-Werror)
endif()

# Programs that are linked statically set the target property NO_SANITIZE.
if(ASSAY_SANITIZE)
  set(sanitized "$<NOT:$<BOOL:$<TARGET_PROPERTY:NO_SANITIZE>>>")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<${sanitized}:${sanitizers}>")
  add_link_options("$<${sanitized}:${sanitizers}>")
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
