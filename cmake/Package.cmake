# What is installed beside the programs, and the Debian package: cpack --config DIR/CPackConfig.cmake
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(data ${CMAKE_INSTALL_DATADIR})

# A man page is made from its program's --help when it is installed, so the two cannot differ.
foreach(program mcp-assay assay-gateway assay-toolserver assay-egress)
  set(page ${PROJECT_BINARY_DIR}/${program}.1)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND \"${packaging}/man-page\" \"$<TARGET_FILE:${program}>\" ${PROJECT_VERSION}
    COMMAND gzip -9n OUTPUT_FILE \"${page}.gz\")")
  install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()

foreach(program mcp-assay assay-gateway)
  install(FILES ${packaging}/completion/bash DESTINATION ${data}/bash-completion/completions
          RENAME ${program})
endforeach()
install(FILES ${packaging}/completion/zsh DESTINATION ${data}/zsh/vendor-completions
        RENAME _mcp-assay)
install(PROGRAMS scripts/build-guest TYPE BIN RENAME assay-build-guest)
install(DIRECTORY schemas DESTINATION ${data}/mcp-assay)
install(DIRECTORY targets/gateway/examples/ DESTINATION ${data}/mcp-assay/gateway-examples)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE ${packaging}/copyright TYPE DOC OPTIONAL)

# The notices of what is linked statically, in the versions that this build used.
foreach(library musl libevent-dev libc6-dev)
  if(EXISTS /usr/share/doc/${library}/copyright)
    file(REAL_PATH /usr/share/doc/${library}/copyright notice)
    string(REPLACE -dev "" name ${library})
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${name})
  endif()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The mcp-assay maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Sends harmless payloads to an MCP server in a sealed lab, or to a
staging deployment, and reports the effects that it observed. Comes with a
gateway, a tool server and an egress proxy that pass every check.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap, ca-certificates, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cpio, qemu-system-x86, runsc, xz-utils")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${packaging}/debian/postinst ${packaging}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
