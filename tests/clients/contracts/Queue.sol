// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Queue {
    uint[] items;
    uint size;

    function add(uint item) public {
        require(size < 100);
        items.push(item);
        size++;
        assert(items[items.length - 1] == item); // holds
    }

    function remove() public { require(size > 0); items.pop(); size--; }

    function check() public view {
        assert(items.length == size); // holds
        assert(size < 2); // fails
    }
}
