// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Loops {
    function double(uint n) public pure {
        require(n < 1000);
        uint sum;
        for (uint i = 0; i < n; i++) sum += 2;
        assert(sum >= n); // holds
    }

    function drain(uint n) public pure {
        require(n < 5);
        uint steps;
        while (n > 0) { n--; steps++; }
        assert(n == 0); // holds
        assert(steps < 3); // fails
    }
}
