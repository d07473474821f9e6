// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Counter {
    uint count;

    function up() public { if (count < 10) count++; }
    function down() public { if (count > 0) count--; }

    function check() public view {
        assert(count <= 10); // holds
    }
}
