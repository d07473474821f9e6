// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Owned {
    address owner;
    address founder;
    bool handedOver;

    constructor() { owner = msg.sender; founder = msg.sender; }

    modifier onlyOwner() { require(msg.sender == owner); _; }

    function handOver(address heir) public onlyOwner { owner = heir; handedOver = true; }

    function check() public view {
        assert(handedOver || owner == founder); // holds
        assert(owner == founder); // fails
    }
}
