// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Calls {
    uint level;

    function larger(uint a, uint b) internal pure returns (uint) { return a > b ? a : b; }
    function clamp(uint a) internal pure returns (uint) { return a > 100 ? 100 : a; }

    function raise(uint wanted) public {
        uint before = level;
        level = larger(level, clamp(wanted));
        assert(level >= before); // holds
        assert(level <= 100); // holds
        assert(level < 100); // fails
    }
}
